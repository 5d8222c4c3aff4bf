package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Export writes the source of one of the repository's commits into the folder.
func Export(repository, commit, folder string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	archive := filepath.Join(folder, "source.tar")
	if output, err := exec.Command("git", "-C", repository, "archive", "--output", archive, commit).CombinedOutput(); err != nil {
		return fmt.Errorf("commit %s needs the whole git history, which git fetch --unshallow gets: %w: %s", commit, err, output)
	}
	return exec.Command("tar", "-xf", archive, "-C", folder).Run()
}

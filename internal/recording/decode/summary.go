package decode

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tickd/tickd/pipeline"
)

// summarize counts the rejects by cause, with the latest of each that is still kept. It returns ""
// if there were none.
func summarize(stats pipeline.Stats, newestFirst []pipeline.Reject) string {
	var total uint64
	var lines []string
	for _, cause := range slices.Sorted(maps.Keys(stats.Rejects)) {
		count := stats.Rejects[cause]
		if count == 0 {
			continue
		}
		total += count
		line := fmt.Sprintf("  %d %s", count, strings.ReplaceAll(cause, "_", " "))
		if i := slices.IndexFunc(newestFirst, func(r pipeline.Reject) bool { return r.Cause == cause }); i >= 0 {
			line += fmt.Sprintf(", the last at %s: %.200s", newestFirst[i].Time.Format(time.RFC3339Nano), newestFirst[i].Reason)
		}
		lines = append(lines, line)
	}
	if total == 0 {
		return ""
	}
	return fmt.Sprintf("%d rejected in %d frames:\n%s", total, stats.Frames, strings.Join(lines, "\n"))
}

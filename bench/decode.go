//go:build linux

package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

//go:embed tardis.cjs
var tardisScript []byte

// A decoding is one program's run over captures, timed from its start to its exit.
type decoding struct {
	load, program, cpus string
	command             []string
	seconds             []float64
	objects             int
}

// compareDecoders times each program on the capture, and each tickd on two feeds made of it.
func compareDecoders(names []string, capture string, runs int) error {
	dir, err := os.MkdirTemp("", "decoders")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	script, first, second := filepath.Join(dir, "tardis.cjs"), filepath.Join(dir, "a.jsonl.gz"), filepath.Join(dir, "b.jsonl.gz")
	if err := errors.Join(os.WriteFile(script, tardisScript, 0o600), asRecording(capture, "a", first), asRecording(capture, "b", second)); err != nil {
		return err
	}
	var all []*decoding
	for _, name := range names {
		name, binary, _ := strings.Cut(name, "=")
		if name == "tardis" {
			all = append(all, &decoding{load: "capture", program: name, cpus: "0", command: []string{"node", script, capture}})
			continue
		}
		decode := []string{cmp.Or(binary, "tickd"), "decode"}
		all = append(all,
			&decoding{load: "capture", program: name, cpus: "0", command: slices.Concat(decode, []string{"--venue", "binance", "--symbols", "BTC-USDT", capture})},
			&decoding{load: "two feeds", program: name, cpus: "0", command: slices.Concat(decode, []string{first, second})},
			&decoding{load: "two feeds", program: name, cpus: "0,1", command: slices.Concat(decode, []string{first, second})},
		)
	}
	for range runs {
		for _, d := range all {
			if err := d.run(filepath.Join(dir, "output")); err != nil {
				return fmt.Errorf("%s on %s: %w", d.program, d.load, err)
			}
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "load\tprogram\tCPUs\tobjects\tseconds\t")
	for _, d := range all {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%.3f\t\n", d.load, d.program, d.cpus, d.objects, slices.Sorted(slices.Values(d.seconds))[runs/2])
	}
	return table.Flush()
}

func (d *decoding) run(path string) error {
	output, err := os.Create(path)
	if err != nil {
		return err
	}
	defer output.Close()
	command := exec.Command("taskset", append([]string{"-c", d.cpus}, d.command...)...)
	command.Stdout, command.Stderr = output, os.Stderr
	began := time.Now()
	if err := command.Run(); err != nil {
		return err
	}
	d.seconds = append(d.seconds, time.Since(began).Seconds())
	written, err := os.ReadFile(path)
	d.objects = bytes.Count(written, []byte("\n"))
	return err
}

// asRecording saves the capture as tickd would have recorded it, for a feed of that name.
func asRecording(capture, feed, path string) error {
	packed, err := os.ReadFile(capture)
	if err != nil {
		return err
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	lines, err := io.ReadAll(unpacker)
	if err != nil {
		return err
	}
	start, _, _ := bytes.Cut(lines, []byte(","))
	var recording bytes.Buffer
	packer := gzip.NewWriter(&recording)
	fmt.Fprintf(packer, `%[1]s,"kind":"recording","version":1,"run":%[2]q,"part":1,"feed":{"name":%[2]q,"venue":"binance","symbols":["BTC-USDT"],`+
		`"channels":["trades","quotes","book"],"quiet_after":"1m0s","max_lag":"0s","origin":"a"},"checkpoint":{}}
%[1]s,"kind":"opened","conn":1}
%[1]s,"kind":"subscribed","conn":1,"topics":[{"channel":"trades","symbol":"BTC-USDT"},{"channel":"quotes","symbol":"BTC-USDT"},{"channel":"book","symbol":"BTC-USDT"}]}
%[3]s`, start, feed, bytes.ReplaceAll(lines, []byte(`Z",`), []byte(`Z","conn":1,`)))
	return errors.Join(packer.Close(), os.WriteFile(path, recording.Bytes(), 0o600))
}

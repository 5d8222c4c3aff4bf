//go:build linux

package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// A panel compares the servers on one figure of one scenario.
type panel struct {
	scenario, title string
	figure          func(result) float64
}

var panels = []panel{
	{"flood", "million deliveries/s, more is better", func(r result) float64 { return r.Deliveries / 1e6 }},
	{"pipe", "million deliveries/s, more is better", func(r result) float64 { return r.Deliveries / 1e6 }},
	{"crowd", "p99 in ms, less is better", func(r result) float64 { return r.P99 }},
	{"crowd", "peak MB, less is better", func(r result) float64 { return r.Memory }},
	{"desk", "p50 in ms, less is better", func(r result) float64 { return r.P50 }},
	{"desk", "p99 in ms, less is better", func(r result) float64 { return r.P99 }},
}

// chart draws the panels as SVG, two abreast.
func chart(results []result) []byte {
	const width, height, row, left, longest = 400, 130, 22, 90, 240
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">`+"\n", 2*width, len(panels)/2*height+10)
	svg.WriteString(`<rect width="100%" height="100%" fill="white"/>` + "\n")
	for i, p := range panels {
		x, y := i%2*width, i/2*height+24
		fmt.Fprintf(&svg, `<text x="%d" y="%d"><tspan font-weight="bold">%s</tspan>: %s</text>`+"\n", x+10, y, p.scenario, p.title)
		bars := slices.DeleteFunc(slices.Clone(results), func(r result) bool { return r.Scenario != p.scenario })
		var most float64
		for _, r := range bars {
			most = max(most, p.figure(r))
		}
		for _, r := range bars {
			colour, length, label := "#aab2bf", longest*p.figure(r)/most, fmt.Sprintf("%.2f", p.figure(r))
			if r.Server == "tickd" {
				colour = "#2f6fde"
			}
			if most >= 10 {
				label = fmt.Sprintf("%.0f", p.figure(r))
			}
			y += row
			fmt.Fprintf(&svg, `<text x="%d" y="%d">%s</text><rect x="%d" y="%d" width="%.1f" height="16" fill=%q/><text x="%.1f" y="%[2]d">%[9]s</text>`+"\n",
				x+10, y, html.EscapeString(r.Server), x+left, y-13, length, colour, float64(x+left+6)+length, label)
		}
	}
	return []byte(svg.String() + "</svg>\n")
}

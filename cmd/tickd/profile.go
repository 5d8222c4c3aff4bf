//go:build profile

package main

import (
	"os"
	"runtime/pprof"
	"time"
)

// With the tag profile, which `make pgo` sets, the program writes a CPU profile of its second to fifth
// second into the folder TICKD_PROFILES. The load program kills it, so it cannot wait for its end.
func init() {
	time.AfterFunc(time.Second, func() {
		file, err := os.CreateTemp(os.Getenv("TICKD_PROFILES"), "*.pprof")
		if err == nil {
			err = pprof.StartCPUProfile(file)
		}
		if err != nil {
			panic(err)
		}
		time.AfterFunc(4*time.Second, pprof.StopCPUProfile)
	})
}

package problem

import "strings"

var (
	configNotApplied = Declare("config_not_applied", Warning)
	restartNeeded    = Declare("restart_needed", Warning)
)

func checkConfig(s *Survey) {
	state := s.daemon.Reloads()
	if state.Err != nil {
		s.Add(New(configNotApplied, "config", "the file is not in force%s", because(state.Err.Error())))
	}
	if len(state.NeedsRestart) > 0 {
		s.Add(New(restartNeeded, "config", "a restart is needed to change %s", strings.Join(state.NeedsRestart, ", ")))
	}
}

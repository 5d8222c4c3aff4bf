//go:build !unix

package daemon

func descriptorLimit() int { return noLimit }

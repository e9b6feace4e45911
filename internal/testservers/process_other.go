//go:build !linux

package testservers

import "os/exec"

func dieWithParent(*exec.Cmd) {}

func handOver(string) (func(*exec.Cmd), error) { return func(*exec.Cmd) {}, nil }

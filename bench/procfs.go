package main

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"time"
)

// The functions in this file read Linux's /proc.

// startCPUMeter returns a function that reports the utilization of all cores since this call, from 0 to 1.
func startCPUMeter() func() float64 {
	read := func() (idle, total float64) {
		line, _, _ := strings.Cut(string(must(os.ReadFile("/proc/stat"))), "\n")
		for i, field := range strings.Fields(line)[1:9] {
			ticks := float64(parseLeadingNumber([]byte(field)))
			total += ticks
			if i == 3 || i == 4 { // idle and iowait
				idle += ticks
			}
		}
		return idle, total
	}
	idleBefore, totalBefore := read()
	return func() float64 {
		idle, total := read()
		return 1 - (idle-idleBefore)/(total-totalBefore)
	}
}

// readPeakMiB returns the server's peak resident memory.
func (s *server) readPeakMiB() float64 {
	_, value, _ := bytes.Cut(s.readProcFile("status"), []byte("VmHWM:"))
	return float64(parseLeadingNumber(bytes.TrimSpace(value))) / 1024
}

// readCPUTime returns the server's user and system CPU time.
func (s *server) readCPUTime() time.Duration {
	const tick = 10 * time.Millisecond
	stat := s.readProcFile("stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	return time.Duration(parseLeadingNumber(fields[11])+parseLeadingNumber(fields[12])) * tick
}

func (s *server) readProcFile(file string) []byte {
	return must(os.ReadFile(fmt.Sprintf("/proc/%d/%s", s.cmd.Process.Pid, file)))
}

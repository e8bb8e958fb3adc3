// Bench measures the real recado binary, with default settings, over HTTP on loopback. It counts only deliveries that a
// receiver got, and fails on a missing or duplicate one.
//
//	go run ./bench                  # throughput beside a relay that stores nothing
//	go run ./bench all              # everything: about an hour, and 10 GB of disk
//	go run ./bench -h
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/testkit"
)

type scenario struct {
	name        string
	description string
	run         func(*bench)
}

var scenarios = []scenario{
	{"throughput", "one subscription, 1,000 workspaces and fan-out, as a share of the relay", (*bench).runThroughput},
	{"latency", "publish to receipt at 100 events a second", (*bench).runLatency},
	{
		"workloads", "batches, sizes, schemas, filters, order, retries, the outbox and the feed, beside the plain path",
		(*bench).runVariants,
	},
	{"nodes", "one, two and three nodes on one PostgreSQL", (*bench).runNodes},
	{"isolation", "a healthy workspace beside hanging receivers, a flood and a drain", (*bench).runIsolation},
	{"slow", "receivers that take 200 ms, over TLS", (*bench).runSlowReceivers},
	{"memory", "idle, with 5 million deliveries waiting, and with 1 MiB events", (*bench).runMemory},
	{"bulk", "stopping, recovering and deleting a thousand deliveries and a million", (*bench).runBulk},
	{"growth", "10 million attempts and 10,000 workspaces, beside a fresh database", (*bench).runGrowth},
}

// bench is one invocation. Its methods panic with a fatalError, which main reports after cleaning up.
type bench struct {
	ctx       context.Context //nolint:containedctx // it spans the whole program
	binary    string
	dir       string
	stores    []string
	duration  time.Duration
	rounds    int
	scale     float64
	rowFilter string

	postgres *testkit.Postgres
	cleanups []func()
}

type fatalError struct{ error }

func panicOnError(err error) {
	if err != nil {
		panic(fatalError{err})
	}
}

func must[T any](value T, err error) T {
	panicOnError(err)
	return value
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == relayCommand {
		runRelay(os.Args[2:])
		return
	}
	b := &bench{}
	stores := flag.String("stores", "sqlite,postgres", "which stores to measure")
	flag.StringVar(&b.binary, "binary", "", "the recado to measure (default: build this checkout's)")
	flag.DurationVar(&b.duration, "duration", 5*time.Second, "how long each load lasts")
	flag.IntVar(&b.rounds, "rounds", 3, "runs of which the median is taken")
	flag.Float64Var(&b.scale, "scale", 1, "shrinks or grows the large data sets")
	flag.StringVar(&b.rowFilter, "only", "", "measure only the rows whose name contains this")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Usage: go run ./bench [flags] [all | scenario ...]")
		for _, s := range scenarios {
			fmt.Fprintf(os.Stderr, "  %-11s %s\n", s.name, s.description)
		}
		flag.PrintDefaults()
	}
	flag.Parse()
	b.stores = strings.Split(*stores, ",")
	if err := b.run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(names []string) (err error) {
	if len(names) == 0 {
		names = []string{scenarios[0].name}
	}
	for _, name := range names {
		if name != "all" && !slices.ContainsFunc(scenarios, func(s scenario) bool { return s.name == name }) {
			return fmt.Errorf("no scenario %q; see -h", name)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	defer func() {
		if recovered := recover(); recovered != nil {
			failed, isFatalError := recovered.(fatalError)
			if !isFatalError {
				panic(recovered)
			}
			err = failed
		}
	}()
	b.ctx = ctx
	b.runInScope(func() {
		b.prepare()
		fmt.Printf("%d cores, %s/%s, %s; loads of %v\n",
			runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version(), b.duration)
		for _, s := range scenarios {
			if slices.Contains(names, s.name) || slices.Contains(names, "all") {
				fmt.Printf("\n%s: %s\n", s.name, s.description)
				b.runInScope(func() { s.run(b) })
			}
		}
	})
	return nil
}

func (b *bench) prepare() {
	b.dir = must(os.MkdirTemp("", "recado-bench"))
	b.addCleanup(func() { _ = os.RemoveAll(b.dir) })
	if b.binary == "" {
		b.binary = filepath.Join(b.dir, "recado")
		build := exec.CommandContext(b.ctx, "go", "build", "-o", b.binary, "github.com/recado-dev/recado/cmd/recado")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		build.Stderr = os.Stderr
		panicOnError(build.Run())
	}
	if !slices.Contains(b.stores, postgres) {
		return
	}
	pgCtl, installed := testkit.FindProgram("pg_ctl", testkit.PostgresPatterns...)
	if !installed {
		fmt.Println("PostgreSQL is not installed, so it is left out")
		b.stores = slices.DeleteFunc(b.stores, func(store string) bool { return store == postgres })
		return
	}
	b.postgres = must(testkit.StartPostgres(pgCtl, ""))
	b.addCleanup(b.postgres.Remove)
}

// addCleanup registers cleanup to run when the innermost runInScope returns.
func (b *bench) addCleanup(cleanup func()) { b.cleanups = append(b.cleanups, cleanup) }

func (b *bench) runInScope(fn func()) {
	outer := len(b.cleanups)
	defer func() {
		for _, cleanup := range slices.Backward(b.cleanups[outer:]) {
			cleanup()
		}
		b.cleanups = b.cleanups[:outer]
	}()
	fn()
}

// forEachStore prints each store's name, and runs fn for it in a new scope.
func (b *bench) forEachStore(fn func(store string)) {
	for _, store := range b.stores {
		fmt.Printf("  on %s\n", store)
		b.runInScope(func() { fn(store) })
	}
}

func (b *bench) scaleCount(count int) int { return max(1, int(float64(count)*b.scale)) }

// runRow runs fn in a new scope, unless the -only flag excludes the row.
func (b *bench) runRow(row string, fn func()) {
	if strings.Contains(row, b.rowFilter) {
		b.runInScope(fn)
	}
}

func (b *bench) sleep(d time.Duration) {
	clock.Sleep(b.ctx, d)
	panicOnError(b.ctx.Err())
}

func printRow(row, format string, args ...any) {
	fmt.Printf("    %-34s %s\n", row, fmt.Sprintf(format, args...))
}

func quantile[T ~int64 | ~float64](values []T, q float64) T {
	return slices.Sorted(slices.Values(values))[min(int(q*float64(len(values))), len(values)-1)]
}

func median[T ~int64 | ~float64](values []T) T { return quantile(values, 0.5) }

func formatMillis(d time.Duration) string {
	return fmt.Sprintf("%.2f ms", float64(d)/float64(time.Millisecond))
}

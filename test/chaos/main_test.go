//go:build chaos

// Package chaos runs three replicas on three etcd members under faults, and checks what must hold all the same.
// It needs Linux and root, and moves itself into namespaces of its own, so it touches nothing of the machine's.
package chaos

import (
	"flag"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"go.etcd.io/etcd/server/v3/embed"

	h "github.com/aksle-dev/aksle/test/harness"
)

var (
	faultCount = flag.Int("faults", 50, "how many faults to inject")
	seed       = flag.Uint64("seed", 1, "the seed of the faults and of the work")
	// figures is printed last.
	figures string
)

func TestMain(m *testing.M) {
	switch {
	case os.Getenv("CHAOS_ETCD") != "":
		runEtcdMember(os.Args[1], os.Args[2], os.Args[3])
	case os.Getpid() != 1:
		inside := exec.Command("unshare",
			append([]string{"--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"}, os.Args...)...)
		inside.Stdout, inside.Stderr = os.Stdout, os.Stderr
		if err := inside.Run(); inside.ProcessState == nil {
			panic(err)
		}
		os.Exit(inside.ProcessState.ExitCode())
	}
	must("mount -t tmpfs none /run")
	must("ip link set lo up")
	h.Main(m)
	fmt.Println(figures)
}

func must(format string, args ...any) {
	words := strings.Fields(fmt.Sprintf(format, args...))
	if output, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %v: %s", words, err, output))
	}
}

func runEtcdMember(dir, name, address string) {
	config := h.EtcdConfig(dir, name, address+":2379")
	config.ListenPeerUrls = []url.URL{{Scheme: "http", Host: address + ":2380"}}
	config.AdvertisePeerUrls = config.ListenPeerUrls
	config.InitialCluster = "etcd0=http://10.99.0.10:2380,etcd1=http://10.99.0.11:2380,etcd2=http://10.99.0.12:2380"
	panic(<-h.Must(embed.StartEtcd(config)).Err())
}

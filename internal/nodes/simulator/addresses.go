package simulator

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/aksle-dev/aksle/internal/nodes"
)

// addresses remembers the addresses that were given out, and that the cache may not show yet.
// A pod has a place on its node, and its address of each family is that far after the node's first.
type addresses struct {
	mu sync.Mutex
	// promised holds places by node and pod.
	promised map[string]map[types.UID]int
}

func (p *pass) giveAddress() {
	status := &p.pod.Status
	// A real node hands out all of its pods' addresses itself, so a stand-in there has the node's.
	if p.pod.Spec.HostNetwork || !nodes.IsSimulated(p.node) {
		status.PodIP, status.PodIPs = status.HostIP, []corev1.PodIP{{IP: status.HostIP}}
		return
	}
	var firsts []netip.Addr
	for text := range strings.SplitSeq(p.node.Annotations[nodes.FirstPodIPsAnnotation], ",") {
		first, err := netip.ParseAddr(text)
		if err != nil {
			p.fail(fmt.Errorf("node %s lacks the annotation %s", p.node.Name, nodes.FirstPodIPsAnnotation))
			return
		}
		firsts = append(firsts, first)
	}
	place, ok := p.takePlace(firsts[0])
	if !ok {
		p.fail(fmt.Errorf("node %s has no pod address left", p.node.Name))
		return
	}
	status.PodIPs = nil
	for _, first := range firsts {
		status.PodIPs = append(status.PodIPs, corev1.PodIP{IP: nodes.AddressAt(first, place).String()})
	}
	status.PodIP = status.PodIPs[0].IP
}

func (p *pass) takePlace(first netip.Addr) (place int, ok bool) {
	a := &p.addresses
	a.mu.Lock()
	defer a.mu.Unlock()
	before, promised := a.promised[p.node.Name], map[types.UID]int{}
	if place, ok := before[p.pod.UID]; ok {
		return place, true
	}
	shown, places := sets.New[string](), sets.New[int]()
	for _, other := range slices.DeleteFunc(p.podsBy(byNode, p.node.Name), nodes.Finished) {
		shown.Insert(other.Status.PodIP)
		if place, ok := before[other.UID]; ok {
			promised[other.UID] = place
			places.Insert(place)
		}
	}
	a.promised[p.node.Name] = promised
	for place, address := 0, first; place < int(p.node.Status.Capacity.Pods().Value()); place, address = place+1, address.Next() {
		if !places.Has(place) && !shown.Has(address.String()) {
			promised[p.pod.UID] = place
			return place, true
		}
	}
	return 0, false
}

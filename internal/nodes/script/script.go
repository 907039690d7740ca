// Package script reads the annotations by which a user says what a simulated pod does.
package script

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
)

// The annotations of a pod.
const (
	ExitCodeAnnotation = "aksle.dev/exit-code"
	RunForAnnotation   = "aksle.dev/run-for"
	ReadyAnnotation    = "aksle.dev/ready"
	CPUAnnotation      = "aksle.dev/cpu"
	MemoryAnnotation   = "aksle.dev/memory"
)

// What a container uses unless its pod says otherwise.
var (
	defaultCPU    = resource.MustParse("1m")
	defaultMemory = resource.MustParse("16Mi")
)

// Script is what each of a pod's containers does, apart from its init containers.
type Script struct {
	// Exits says that they exit even if they are meant to run for ever.
	Exits    bool
	ExitCode int32
	RunFor   time.Duration
	Ready    bool

	cpu, memory *resource.Quantity
}

// Of reads a pod's script. After an error, what could not be read is as by default.
func Of(pod *corev1.Pod) (Script, error) {
	s := Script{Ready: true}
	var failures []error
	read := func(name, wanted string, parse func(string) bool) {
		if text, ok := pod.Annotations[name]; ok && !parse(strings.TrimSpace(text)) {
			failures = append(failures, fmt.Errorf("the annotation %s is %.40q, and must be %s", name, text, wanted))
		}
	}
	read(ExitCodeAnnotation, "0 to 255", func(text string) bool {
		code, err := strconv.ParseUint(text, 10, 8)
		s.Exits, s.ExitCode = true, int32(code)
		return err == nil
	})
	read(RunForAnnotation, "a duration such as 90s", func(text string) bool {
		duration, err := time.ParseDuration(text)
		s.Exits, s.RunFor = true, duration
		return err == nil && duration >= 0
	})
	read(ReadyAnnotation, "true or false", func(text string) bool {
		s.Ready = !strings.EqualFold(text, "false")
		return !s.Ready || strings.EqualFold(text, "true")
	})
	read(CPUAnnotation, "a quantity such as 250m", quantityInto(&s.cpu))
	read(MemoryAnnotation, "a quantity such as 200Mi", quantityInto(&s.memory))
	return s, errors.Join(failures...)
}

func quantityInto(target **resource.Quantity) func(string) bool {
	const longest = 20 // Kubernetes takes very long over a huge exponent
	return func(text string) bool {
		if len(text) > longest || strings.ContainsAny(text, "eE") {
			return false
		}
		quantity, err := resource.ParseQuantity(text)
		if err != nil || quantity.Sign() < 0 {
			return false
		}
		*target = &quantity
		return true
	}
}

// Usage is what a running container uses, within its limits.
func (s Script) Usage(container *corev1.Container) corev1.ResourceList {
	usage := corev1.ResourceList{corev1.ResourceCPU: ptr.Deref(s.cpu, defaultCPU), corev1.ResourceMemory: ptr.Deref(s.memory, defaultMemory)}
	for name, used := range usage {
		if limit := container.Resources.Limits[name]; !limit.IsZero() && used.Cmp(limit) > 0 {
			usage[name] = limit
		}
	}
	return usage
}

// OutOfMemory reports whether the script has a container use more than its limit.
func (s Script) OutOfMemory(container *corev1.Container) bool {
	limit := container.Resources.Limits.Memory()
	return s.memory != nil && !limit.IsZero() && s.memory.Cmp(*limit) > 0
}

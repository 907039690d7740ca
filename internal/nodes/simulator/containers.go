package simulator

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/aksle-dev/aksle/internal/nodes"
	"github.com/aksle-dev/aksle/internal/nodes/script"
)

const (
	exitKilled     = 137
	exitTerminated = 143

	// A kubelet restarts a container at once, and then after a delay that doubles.
	firstBackOff = 10 * time.Second
	maxBackOff   = 5 * time.Minute

	creating     = "ContainerCreating"
	initializing = "PodInitializing"
	backingOff   = "CrashLoopBackOff"
)

// runContainers moves each container one step, and gives the pod the phase that follows.
func (p *pass) runContainers() {
	spec, status := &p.pod.Spec, &p.pod.Status
	idle := creating
	if len(spec.InitContainers) > 0 {
		idle = initializing
	}
	status.InitContainerStatuses = statusesOf(spec.InitContainers, status.InitContainerStatuses, idle)
	status.ContainerStatuses = statusesOf(spec.Containers, status.ContainerStatuses, idle)
	if !isMounted(p.pod) || !p.initialize() {
		return
	}
	plot, err := script.Of(p.pod)
	for i := range spec.Containers {
		if s := &status.ContainerStatuses[i]; err == nil {
			p.step(&spec.Containers[i], s, plot)
		} else if s.State.Waiting != nil {
			p.hold(s, configurationError, err.Error())
		} else {
			p.warn("Failed", "Error: "+err.Error())
		}
	}
	p.runEphemeral()
	if status.Phase = phaseOf(status.ContainerStatuses); nodes.Finished(p.pod) {
		p.stop(status.InitContainerStatuses, 0)
		p.stop(status.EphemeralContainerStatuses, 0)
	}
}

// statusesOf returns a status for each container, in their order.
func statusesOf(containers []corev1.Container, known []corev1.ContainerStatus, idle string) (statuses []corev1.ContainerStatus) {
	for i := range containers {
		status, ok := podutil.GetContainerStatus(known, containers[i].Name)
		if !ok {
			status = corev1.ContainerStatus{Name: containers[i].Name, Image: containers[i].Image}
			setState(&status, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: idle}})
		}
		statuses = append(statuses, status)
	}
	return statuses
}

func setState(s *corev1.ContainerStatus, state corev1.ContainerState) {
	s.State, s.Ready, s.Started = state, state.Running != nil, new(state.Running != nil)
}

// initialize runs the init containers in turn. Each succeeds at once, or runs on if it is a sidecar.
func (p *pass) initialize() bool {
	for i := range p.pod.Spec.InitContainers {
		c, s := &p.pod.Spec.InitContainers[i], &p.pod.Status.InitContainerStatuses[i]
		if s.State.Waiting == nil {
			continue
		}
		if !p.start(c, s) {
			return false
		}
		if !podutil.IsRestartableInitContainer(c) {
			p.exit(s, 0, "")
			s.Ready = true
		}
	}
	return true
}

func (p *pass) step(c *corev1.Container, s *corev1.ContainerStatus, plot script.Script) {
	code, reason := plot.ExitCode, ""
	if plot.OutOfMemory(c) {
		code, reason = exitKilled, "OOMKilled"
	}
	exits := plot.Exits || code != 0 || !podutil.ContainerShouldRestart(*c, p.pod.Spec, 0)
	restarts := podutil.ContainerShouldRestart(*c, p.pod.Spec, code)
	switch last := s.LastTerminationState.Terminated; {
	case s.State.Waiting != nil && last == nil:
		p.start(c, s)
	case s.State.Waiting != nil:
		if p.reached(last.FinishedAt, backOff(s.RestartCount)) && p.start(c, s) {
			s.RestartCount++
		}
	case s.State.Running == nil:
	case s.Image != c.Image:
		p.exit(s, exitTerminated, "")
		p.awaitRestart(s)
	case exits && p.reached(s.State.Running.StartedAt, plot.RunFor):
		if p.exit(s, code, reason); restarts {
			p.awaitRestart(s)
		}
	}
	// One that fails as it starts must not let a rollout through meanwhile.
	crashes := exits && plot.RunFor == 0 && (code != 0 || restarts)
	s.Ready = s.State.Running != nil && plot.Ready && !crashes
}

func backOff(restarts int32) time.Duration {
	if restarts == 0 {
		return 0
	}
	return min(firstBackOff<<min(restarts-1, 10), maxBackOff)
}

// start runs a waiting container, unless something holds it.
func (p *pass) start(c *corev1.Container, s *corev1.ContainerStatus) bool {
	s.Image = c.Image
	if !nodes.IsStandIn(p.pod) {
		if reason, message := p.obstacleOf(c); reason != "" {
			p.hold(s, reason, message)
			return false
		}
		p.fail(p.makers.observe(p.ctx, p.pod))
	}
	setState(s, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: p.now}})
	return true
}

func (p *pass) hold(s *corev1.ContainerStatus, reason, message string) {
	if message != "" && message != s.State.Waiting.Message && p.err == nil {
		p.warn("Failed", "Error: "+message)
	}
	s.State.Waiting = &corev1.ContainerStateWaiting{Reason: reason, Message: message}
	p.controller.After(retryInterval, p.pod)
}

func (p *pass) exit(s *corev1.ContainerStatus, code int32, reason string) {
	ended := &corev1.ContainerStateTerminated{
		ExitCode: code, Reason: cmp.Or(reason, "Error"), StartedAt: s.State.Running.StartedAt, FinishedAt: p.now,
	}
	if code == 0 {
		ended.Reason = "Completed"
	}
	setState(s, corev1.ContainerState{Terminated: ended})
}

func (p *pass) awaitRestart(s *corev1.ContainerStatus) {
	delay := backOff(s.RestartCount)
	s.LastTerminationState = s.State
	setState(s, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{
		Reason: backingOff, Message: fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", delay, s.Name, p.pod.Name),
	}})
	if delay > 0 {
		p.warn("BackOff", fmt.Sprintf("Back-off restarting failed container %s in pod %s", s.Name, p.pod.Name))
	}
}

func (p *pass) stop(statuses []corev1.ContainerStatus, code int32) {
	for i := range statuses {
		if statuses[i].State.Running != nil {
			p.exit(&statuses[i], code, "")
		}
	}
}

// runEphemeral starts those of `kubectl debug`, which waits for that.
func (p *pass) runEphemeral() {
	statuses := &p.pod.Status.EphemeralContainerStatuses
	for _, c := range p.pod.Spec.EphemeralContainers {
		if _, known := podutil.GetContainerStatus(*statuses, c.Name); !known {
			running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: p.now}}
			*statuses = append(*statuses, corev1.ContainerStatus{Name: c.Name, Image: c.Image, State: running})
		}
	}
}

func phaseOf(statuses []corev1.ContainerStatus) corev1.PodPhase {
	some := func(is func(corev1.ContainerStatus) bool) bool { return slices.ContainsFunc(statuses, is) }
	switch {
	case some(func(s corev1.ContainerStatus) bool {
		return s.State.Waiting != nil && s.LastTerminationState.Terminated == nil
	}):
		return corev1.PodPending
	case some(func(s corev1.ContainerStatus) bool { return s.State.Terminated == nil }):
		return corev1.PodRunning
	case some(func(s corev1.ContainerStatus) bool { return s.State.Terminated.ExitCode != 0 }):
		return corev1.PodFailed
	}
	return corev1.PodSucceeded
}

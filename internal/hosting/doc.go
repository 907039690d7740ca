// Package hosting runs control planes within a budget, puts idle ones to sleep, and fronts them with ports.
// It knows no ARM document: an owner is a name, for which Config.Lookup says what should run.
//
// Each control plane has a slot, in one of four states:
//
//	asleep ──room is found──▶ reserved ──processes start──▶ awake ──chosen while unused──▶ leaving
//	  ▲                          │                            │                               │
//	  └───── nobody waits ───────┴──── halted, or failed ─────┴───── processes are gone ──────┘
//
// Every state but asleep counts against the budget. A slot has two kinds of user. Callers are open connections,
// and may stay for ever; workers are operations and the like, and end by themselves. So what waits for room is
// queued behind workers, and refused if callers take it all.
//
// Host.mu guards every slot's fields, and is never held while anything waits. A slot's turn is held to start,
// change or stop its processes, and is taken before mu. Ports has a lock of its own, and calls nothing under it.
package hosting

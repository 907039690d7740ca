package aks

import (
	"context"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/providers/aks/agentpool"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

func machineDoc(c *resource.Call, m model.Machine) arm.Doc {
	cluster, pool := model.ClusterOf(c.View.Get(c.ID.Parent())), model.PoolOf(c.Record)
	name := agentpool.MachineName(pool, m)
	doc := arm.Doc{
		"id": model.SpellID(pool.ID).Child("machines", name), "name": name, "type": model.PoolType + "/machines",
		"properties": arm.Doc{
			"resourceId": agentpool.VirtualMachineID(cluster, pool, m),
			"network":    arm.Doc{"ipAddresses": []arm.Doc{{"family": "IPv4", "ip": m.Address}}},
		},
	}
	if m.Zone != "" {
		doc["zones"] = []string{m.Zone}
	}
	if arm.IsPreview(c.APIVersion) {
		doc.Set("properties.kubernetes.currentOrchestratorVersion", m.Build.Version)
		doc.Set("properties.provisioningState", machineState(c.Record, m))
		doc["aksleDown"], doc["aksleSimulated"] = pool.IsDown(m), !cluster.RealNodes || pool.Windows()
	}
	return doc
}

func machineState(pool *resource.Record, m model.Machine) string {
	switch {
	case m.Leaving != model.Staying:
		return resource.Deleting
	case m.Index < model.PoolOf(pool).Joined:
		return resource.Succeeded
	case pool.State == resource.Failed || pool.State == resource.Canceled:
		return pool.State
	}
	return resource.Creating
}

func listMachines(_ context.Context, c *resource.Call) (any, error) {
	docs := []arm.Doc{}
	for _, m := range model.PoolOf(c.Record).Machines {
		docs = append(docs, machineDoc(c, m))
	}
	return arm.Doc{"value": docs}, nil
}

func readMachine(_ context.Context, c *resource.Call) (any, error) {
	for _, m := range model.PoolOf(c.Record).Machines {
		if arm.ID(agentpool.MachineName(model.PoolOf(c.Record), m)).Is(arm.ID(c.Args[0])) {
			return machineDoc(c, m), nil
		}
	}
	return nil, arm.NotFound(c.ID.Child("machines", c.Args[0]))
}

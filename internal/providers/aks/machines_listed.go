package aks

import (
	"fmt"
	"hash/crc32"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit"
	"github.com/aksle-dev/aksle/internal/providers/aks/agentpool"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

var (
	machineRefused = arm.NewRule("machine-pool-mode", 400, "OperationNotAllowed", arm.Inferred,
		"A machine is put in a pool whose mode is not Machines.")
	machineInvalid = arm.NewRule("machine-invalid", 400, "InvalidParameter", arm.Inferred,
		"A machine's name is not up to 40 letters, digits and inner hyphens, it has no size, or its size changes.")
	machineName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?$`)
)

// machineCreatedVersion is the first at which Azure was recorded to answer a new machine with 201.
const machineCreatedVersion = "2025-08-02"

func putMachine(admitter admit.Admitter, w *resource.Write) error {
	cluster, err := admit.EditParent(w.Tx, w.ID)
	if err != nil {
		return err
	}
	pool, name, p := model.PoolOf(w.New), arm.Fold(w.Args[0]), w.Body.Object("properties").Clone()
	if !pool.Listed() {
		return machineRefused.Refuse("",
			"The pool %q has the mode %s. Only one of the mode Machines takes single machines.", w.ID.Name(), pool.Mode)
	}
	size, i := p.Text("hardware.vmSize"), slices.IndexFunc(pool.Machines, func(m model.Machine) bool { return m.Own.Resource == name })
	if !machineName.MatchString(name) || size == "" || i >= 0 && !arm.Same(pool.Machines[i].Size, size) {
		return machineInvalid.Refuse("",
			"A machine needs a name of up to 40 letters, digits and inner hyphens, and a hardware.vmSize that stays.")
	}
	own := &model.OwnSettings{
		Resource: name, Labels: p.TextMap("kubernetes.nodeLabels"), Taints: p.Texts("kubernetes.nodeTaints"), Properties: p,
	}
	m := model.Machine{
		Name: fmt.Sprintf("aks-%s-%s-%08d-vm", w.ID.Name(), name, crc32.ChecksumIEEE([]byte(pool.UID))%1e8), Size: size, Own: own,
		Zone: append(w.Body.Texts("zones"), "")[0],
	}
	m.Name = arm.Fold(m.Name)
	if err := admit.CheckMachine(model.ClusterOf(cluster), pool, m); err != nil {
		return err
	}
	status := http.StatusOK
	if i < 0 && w.APIVersion >= machineCreatedVersion {
		status = http.StatusCreated
	}
	if i >= 0 {
		p.Set("status", pool.Machines[i].Own.Properties["status"])
		pool.Machines[i].Own = own
		w.New.SetPrivate(pool.PoolState)
	} else {
		p.Set("status", arm.Doc{"creationTimestamp": time.Now().UTC(), "driftAction": "Synced", "vmState": model.Running})
		if i, err = len(pool.Machines), agentpool.AddMachines(w.Tx.View, w.New, m); err != nil {
			return err
		}
	}
	call := &resource.Call{Request: w.Request, View: w.Tx.View, Record: w.New}
	w.Result = resource.Answer{Status: status, Body: machineDoc(call, model.PoolOf(w.New).Machines[i])}
	return admitter.CheckTogether(w.Tx.View, cluster)
}

// describeListed completes a machine's properties with what its user put, and what it has from its pool.
func describeListed(p arm.Doc, pool *model.Pool, m model.Machine) {
	for name, value := range m.Own.Properties {
		if object, nested := value.(arm.Doc); nested && p.Object(name) != nil {
			for key, value := range object {
				p.Object(name).Default(key, value)
			}
		}
		p.Default(name, value)
	}
	settings := model.Properties(pool.Record)
	for path, value := range map[string]any{
		"mode": "User", "nodeImageVersion": m.Build.Image, "eTag": pool.ETag, "security": settings["securityProfile"],
		"operatingSystem.osType": pool.OSType, "operatingSystem.osSKU": pool.OSSKU, "operatingSystem.osDiskSizeGB": pool.DiskGB,
		"operatingSystem.osDiskType": pool.DiskType, "kubernetes.orchestratorVersion": settings["orchestratorVersion"],
		"kubernetes.kubeletDiskType": "OS", "kubernetes.maxPods": pool.MaxPods, "kubernetes.nodeName": m.Name,
		"kubernetes.workloadRuntime": "", "hardware.gpuInstanceProfile": "",
	} {
		p.Default(path, value)
	}
}

// Package storage is the drivers of Azure's disks and file shares, with their classes.
package storage

import (
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/aksle-dev/aksle/internal/nodes"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/part"
)

// Disks is on unless the storage profile says otherwise.
var Disks = part.Addon{
	Name: "disks", Title: "The disk driver", Wanted: func(f part.Facts) bool { return !f.NoDisks },
	Parts: func(f part.Facts) part.Parts {
		class := func(name, tier string) *storagev1.StorageClass {
			if f.Zonal {
				return part.StorageClass(name, nodes.DiskDriver, tier+"_ZRS")
			}
			return part.StorageClass(name, nodes.DiskDriver, tier+"_LRS")
		}
		standard := class("default", "StandardSSD")
		standard.Annotations = map[string]string{part.DefaultClassAnnotation: "true"}
		objects := []runtime.Object{
			part.Driver(nodes.DiskDriver), standard, class("managed", "StandardSSD"), class("managed-csi", "StandardSSD"),
			class("managed-premium", "Premium"), class("managed-csi-premium", "Premium"),
		}
		if version.MustParseGeneric(f.Version).AtLeast(version.MajorMinor(1, 35)) {
			objects = append(objects, part.StorageClass("managed-csi-premium-v2", nodes.DiskDriver, "PremiumV2_LRS"))
		}
		return part.Parts{Objects: objects, Workloads: []part.Workload{{Name: "csi-azuredisk-node", CPU: "30m", Memory: "60Mi"}}}
	},
}

// Files is on unless the storage profile says otherwise.
var Files = part.Addon{
	Name: "files", Title: "The file driver", Wanted: func(f part.Facts) bool { return !f.NoFiles },
	Parts: func(part.Facts) part.Parts {
		return part.Parts{
			Workloads: []part.Workload{{Name: "csi-azurefile-node", CPU: "40m", Memory: "80Mi"}},
			Objects: []runtime.Object{
				part.Driver(nodes.FileDriver),
				part.StorageClass("azurefile", nodes.FileDriver, "Standard_LRS"),
				part.StorageClass("azurefile-csi", nodes.FileDriver, "Standard_LRS"),
				part.StorageClass("azurefile-premium", nodes.FileDriver, "Premium_LRS"),
				part.StorageClass("azurefile-csi-premium", nodes.FileDriver, "Premium_LRS"),
			},
		}
	},
}

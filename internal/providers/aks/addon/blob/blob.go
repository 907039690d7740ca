// Package blob is the driver of blob containers, with its classes.
package blob

import (
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/aksle-dev/aksle/internal/nodes"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/part"
)

// Addon is for the catalogue.
var Addon = part.Addon{
	Name: "blob", Title: "The blob driver",
	Wanted: func(f part.Facts) bool { return f.Blobs },
	Parts: func(part.Facts) part.Parts {
		return part.Parts{
			Workloads: []part.Workload{
				{Name: "csi-blob-node", CPU: "40m", Memory: "80Mi"},
			},
			Objects: []runtime.Object{
				part.Driver(nodes.BlobDriver),
				part.StorageClass("azureblob-fuse-premium", nodes.BlobDriver, "Premium_LRS"),
				part.StorageClass("azureblob-nfs-premium", nodes.BlobDriver, "Premium_LRS"),
			},
		}
	},
}

package cli

import (
	"github.com/spf13/pflag"

	"github.com/aksle-dev/aksle/internal/source"
)

// addSourceFlags adds the flags that say where and how Flux's sources are fetched.
func addSourceFlags(flags *pflag.FlagSet, options *source.Options) {
	flags.StringArrayVar(&options.Mappings, "source-map", nil,
		"`FROM=TO` sends the sources at or below a URL to a mirror, or to a folder as it stands; may be repeated")
	flags.StringVar(&options.LoginFile, "source-credentials", "",
		"a Docker configuration `file` with logins for mirrors, and for sources with provider azure")
}

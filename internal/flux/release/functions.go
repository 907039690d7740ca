package release

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

// maxGenerated caps the items or characters that template functions may make
// from numbers alone, over one release.
const maxGenerated = 16 << 20

// boundedFunctions replaces the template functions with which a few bytes of
// chart can ask for any amount of memory.
func boundedFunctions(ctx context.Context) template.FuncMap {
	originals, bounded := sprig.TxtFuncMap(), template.FuncMap{}
	left := float64(maxGenerated)
	for _, name := range []string{
		"until", "untilStep", "seq", "repeat", "indent", "nindent",
		"randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes",
	} {
		original := reflect.ValueOf(originals[name])
		bounded[name] = reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
			// The template engine turns a function's panic into the render's error.
			if left -= generated(name, args); left < 0 {
				panic(fmt.Errorf("the chart generates more than %d items", maxGenerated))
			}
			if err := ctx.Err(); err != nil {
				panic(err)
			}
			if original.Type().IsVariadic() {
				return original.CallSlice(args)
			}
			return original.Call(args)
		}).Interface()
	}
	return bounded
}

// generated is an upper bound on the size of a call's result.
func generated(name string, args []reflect.Value) float64 {
	magnitude := func(v reflect.Value) float64 { return math.Abs(float64(v.Int())) }
	switch name {
	case "repeat":
		return magnitude(args[0]) * float64(args[1].Len())
	case "indent", "nindent":
		return magnitude(args[0]) * float64(1+strings.Count(args[1].String(), "\n"))
	case "untilStep":
		return math.Abs(float64(args[1].Int())-float64(args[0].Int())) / max(1, magnitude(args[2]))
	case "seq":
		total := 0.0
		for _, bound := range args[0].Seq2() {
			total += magnitude(bound)
		}
		return total
	}
	return magnitude(args[0])
}

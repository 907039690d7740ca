package offer

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Size is what a size's name says of the machine.
type Size struct {
	Cores     int
	MemoryGiB float64
	GPUs      int
	Arm       bool
	Premium   bool // premium storage
	Gen2      bool
	// localGB is the room for an ephemeral OS disk: the cache, or else the temporary disk.
	LocalGB int
}

// Standard_ family, number, optional active cores, feature letters, optional accelerator, optional version.
var sizeName = regexp.MustCompile(`^standard_([a-z]{1,3}?)([1-9]\d{0,2}|0)(?:-([1-9]\d{0,2}))?([abcdefilmnoprstx]{0,6})` +
	`(?:_([a-uw-z][a-z0-9]{1,6}|v\d{3}|\d))?(?:_v([1-7]))?(?:_promo)?$`)

type sizeParts struct {
	family, features, accelerator string
	number, version               int
}

func (p sizeParts) has(feature string) bool { return strings.Contains(p.features, feature) }

// ParseSize reports false for a name that fits no family.
func ParseSize(name string) (Size, bool) {
	m := sizeName.FindStringSubmatch(strings.ToLower(name))
	if m == nil {
		return Size{}, false
	}
	p := sizeParts{family: m[1], features: m[4], accelerator: m[5]}
	p.number, _ = strconv.Atoi(m[2])
	p.version, _ = strconv.Atoi(m[6])
	if p.family == "ds" || p.family == "gs" { // before the feature letters, the S came first
		p.family, p.features = p.family[:1], p.features+"s"
	}
	size, ok := p.numbered()
	if !ok {
		size, ok = p.byCores()
	}
	if active, _ := strconv.Atoi(m[3]); active > 0 {
		size.Cores, ok = active, ok && active < size.Cores
	}
	size.Arm, size.Premium = p.has("p"), p.has("s")
	size.Gen2 = size.Premium || p.version >= 4
	return size, ok
}

// In the oldest families, the number is a place in a list of cores and GiB.
var numberedSizes = map[string]map[int][2]float64{
	"a": {0: {1, .75}, 1: {1, 1.75}, 2: {2, 3.5}, 3: {4, 7}, 4: {8, 14}, 5: {2, 14}, 6: {4, 28}, 7: {8, 56}, 8: {8, 56},
		9: {16, 112}, 10: {8, 56}, 11: {16, 112}},
	"d": {1: {1, 3.5}, 2: {2, 7}, 3: {4, 14}, 4: {8, 28}, 5: {16, 56}, 11: {2, 14}, 12: {4, 28}, 13: {8, 56},
		14: {16, 112}, 15: {20, 140}},
	"g": {1: {2, 28}, 2: {4, 56}, 3: {8, 112}, 4: {16, 224}, 5: {32, 448}},
}

func (p sizeParts) numbered() (Size, bool) {
	shape, ok := numberedSizes[p.family][p.number]
	if !ok || p.version > 2 || p.family == "a" && p.version > 0 {
		return Size{}, false
	}
	size := Size{Cores: int(shape[0]), MemoryGiB: shape[1]}
	if p.has("s") {
		size.LocalGB = map[string]int{"d": 43, "g": 132}[p.family] * size.Cores
		if p.family == "d" && p.number > 10 {
			size.LocalGB = 36 * size.Cores
		}
	}
	return size, true
}

var usualCores = []int{2, 4, 8, 16, 32, 48, 64, 96, 128, 160, 192}

func (p sizeParts) byCores() (Size, bool) {
	perCore, odd := p.memoryPerCore()
	size := Size{Cores: p.number, MemoryGiB: perCore * float64(p.number), GPUs: p.gpus()}
	switch {
	case p.has("d") && p.version >= 6:
		size.LocalGB = 55 * size.Cores
	case p.has("d"):
		size.LocalGB = 75 * size.Cores / 2
	case p.has("s") && p.version <= 3 && strings.Contains("de", p.family), p.has("s") && p.has("a") && p.version == 4:
		size.LocalGB = 25 * size.Cores
	case p.has("s") && p.family == "f" && p.version <= 2:
		size.LocalGB = 16 * size.Cores
	case p.has("s") && p.family == "b" && p.version == 0:
		size.LocalGB = 30
	case p.has("s") && strings.ContainsAny(p.family[:1], "hlmn"):
		size.LocalGB = 22 * size.Cores
	}
	return size, perCore > 0 && size.Cores > 0 &&
		(odd == nil || slices.Contains(usualCores, size.Cores) || slices.Contains(odd, size.Cores))
}

// memoryPerCore is 0 for an unknown family. Odd lists the family's core counts beyond the usual ones; nil allows any.
func (p sizeParts) memoryPerCore() (gib float64, odd []int) {
	// t is tiny, l low and m high memory.
	scaled := func(base float64) float64 {
		for feature, factor := range map[string]float64{"t": .125, "l": .5, "m": 2} {
			if p.has(feature) {
				return base * factor
			}
		}
		return base
	}
	switch f := p.family; {
	case f == "a" && p.version == 2 && p.has("m"):
		return 8, []int{}
	case f == "a" && p.version == 2:
		return 2, []int{1}
	case f == "b" && p.version == 0 && p.number == 1:
		return scaled(1), nil
	case f == "b" && p.version == 0:
		return scaled(2), []int{12, 20}
	case f == "b" && p.version == 2, f == "d" && p.version >= 3, f == "dc":
		return scaled(4), []int{24}
	case f == "e" && p.version >= 3, f == "ec", f == "l":
		return 8, []int{20, 80, 104, 112}
	case f == "f" && p.version <= 2:
		return 2, []int{1, 72}
	case f == "f" && p.version >= 6:
		return scaled(4), []int{1, 80}
	case f == "fx":
		return 21, []int{12, 24, 36}
	case f == "h":
		return scaled(7), []int{}
	case f == "hb", f == "hc", f == "hx", f == "ng", f == "np":
		return 4, nil
	case f == "m":
		return scaled(14), nil
	case p.accelerator == "t4":
		return 7, []int{}
	case f == "nc" && p.version == 0, f == "nv", strings.HasPrefix(f, "n") && p.accelerator != "":
		return 28.0 / 3, nil
	case f == "nc", f == "nd":
		return 56.0 / 3, nil
	}
	return 0, nil
}

func (p sizeParts) gpus() int {
	if !strings.HasPrefix(p.family, "n") || p.family == "np" {
		return 0
	}
	coresPerGPU := map[string]int{"t4": 16, "a100": 24, "h100": 40, "a10": 36}[p.accelerator]
	switch {
	case p.family == "nd" && p.number >= 40:
		return 8
	case coresPerGPU > 0:
		return max(p.number/coresPerGPU, 1)
	case p.family == "nv" && p.version >= 3:
		return max(p.number/12, 1)
	}
	return max(p.number/6, 1)
}

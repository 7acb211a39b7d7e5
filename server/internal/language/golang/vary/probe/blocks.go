package probe

// Product code pays for these on every branch, so they take no lock. A mark that is lost to a race
// makes a path differ between two runs, and such paths are not trusted.
var (
	// lastRun holds, for each block, the tick at which it last ran.
	lastRun [1 << 16]uint32
	highest uint16
	tick    uint32
	// muted is set while the probe itself calls the code under test, to print a value.
	muted bool
)

// Hit marks a block as run. It returns true, so that it can stand in a condition.
//
//go:norace
func Hit(block uint16) bool {
	if !muted {
		lastRun[block] = tick
		highest = max(highest, block)
	}
	return true
}

//go:norace
func nextTick() uint32 {
	tick++
	return tick
}

//go:norace
func blocksSince(since uint32) (blocks []int) {
	for block, at := range lastRun[:int(highest)+1] {
		if at >= since {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

//go:norace
func isMuted() bool { return muted }

//go:norace
func mute(on bool) { muted = on }

// Producers and group members, the same through every client.

package clients

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func run[C any](t *testing.T, name string, subject C, test func(*testing.T, C)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t, subject)
	})
}

func forEachClient(t *testing.T, test func(*testing.T, client)) {
	run[client](t, "franz-go", franz{}, test)
	forEachSarama(t, func(t *testing.T, s saramaAt) { test(t, s) })
}

func forEachSarama(t *testing.T, test func(*testing.T, saramaAt)) {
	for _, s := range saramaVersions {
		run(t, "sarama-"+s.version.String(), s, test)
	}
}

func TestRecordsAreStoredCompressedAndComeBackUnchanged(t *testing.T) {
	forEachClient(t, func(t *testing.T, c client) {
		for _, compression := range c.codecs() {
			run(t, compression.String(), compression, func(t *testing.T, compression codec) {
				topic, records := c.createTopic(t, 1), sample(0)
				c.produce(t, topic, compression, records)
				require.Equal(t, slices.Repeat([]codec{compression}, len(records)), storedCodecs(t, topic, len(records)))
				c.join(t, topic, uniqueName()).expect(t, records)
			})
		}
	})
}

func TestAGroupResumesFromItsCommit(t *testing.T) {
	forEachClient(t, func(t *testing.T, c client) {
		topic, group, earlier := c.createTopic(t, 1), uniqueName(), sample(0)
		for _, records := range [][]record{earlier, sample(int64(len(earlier)))} {
			c.produce(t, topic, none, records)
			m := c.join(t, topic, group)
			m.expect(t, records)
			m.leave()
		}
	})
}

func TestProducingCreatesTheTopic(t *testing.T) {
	forEachClient(t, func(t *testing.T, c client) {
		c.produce(t, uniqueName(), none, sample(0))
	})
}

func TestTwoMembersShareThePartitionsUntilOneLeaves(t *testing.T) {
	forEachClient(t, func(t *testing.T, c client) {
		topic, group := c.createTopic(t, 4), uniqueName()
		first := c.join(t, topic, group)
		waitUntil(t, func() bool { return len(first.partitions()) == 4 })
		second := c.join(t, topic, group)
		waitUntil(t, func() bool { return len(first.partitions()) == 2 && len(second.partitions()) == 2 })
		require.ElementsMatch(t, []int32{0, 1, 2, 3}, append(first.partitions(), second.partitions()...))
		second.leave()
		waitUntil(t, func() bool { return len(first.partitions()) == 4 })
	})
}

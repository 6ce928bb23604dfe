// franz-go's admin client.

package clients

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

func franzAdmin(t *testing.T) (admin *kadm.Client, topic string, records []record) {
	t.Parallel()
	topic, records = franz{}.createTopic(t, 1), sample(0)
	franz{}.produce(t, topic, none, records)
	return kadm.NewClient(franz{}.connect(t)), topic, records
}

func TestFranzCreatesATopicOnceGrowsAndDeletesIt(t *testing.T) {
	admin, topic, _ := franzAdmin(t)
	hasPartitions := func(count int) func() bool {
		return func() bool {
			topics, err := admin.ListTopics(t.Context())
			return err == nil && len(topics[topic].Partitions) == count
		}
	}
	_, err := admin.CreateTopic(t.Context(), 1, -1, nil, topic)
	require.ErrorIs(t, err, kerr.TopicAlreadyExists)
	_, err = admin.UpdatePartitions(t.Context(), 3, topic)
	require.NoError(t, err)
	waitUntil(t, hasPartitions(3))
	_, err = admin.DeleteTopic(t.Context(), topic)
	require.NoError(t, err)
	waitUntil(t, hasPartitions(0))
}

func TestFranzChangesATopicSetting(t *testing.T) {
	admin, topic, _ := franzAdmin(t)
	_, err := admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "retention.ms", Value: new("3600000")}}, topic)
	require.NoError(t, err)
	waitUntil(t, func() bool {
		described, _ := admin.DescribeTopicConfigs(t.Context(), topic)
		resource, _ := described.On(topic, nil)
		for _, setting := range resource.Configs {
			if setting.Key == "retention.ms" {
				return setting.MaybeValue() == "3600000"
			}
		}
		return false
	})
}

func TestFranzDeletesRecords(t *testing.T) {
	admin, topic, _ := franzAdmin(t)
	_, err := admin.DeleteRecords(t.Context(), kadm.OffsetsList{{Topic: topic, At: 2}}.Offsets())
	require.NoError(t, err)
	starts, err := admin.ListStartOffsets(t.Context(), topic)
	require.NoError(t, err)
	require.EqualValues(t, 2, starts[topic][0].Offset)
}

func TestFranzDescribesAndDeletesAGroup(t *testing.T) {
	admin, topic, records := franzAdmin(t)
	group := uniqueName()
	m := franz{}.join(t, topic, group)
	m.expect(t, records)
	described, err := admin.DescribeGroups(t.Context(), group)
	require.NoError(t, err)
	require.Equal(t, "Stable", described[group].State)
	require.True(t, described.AssignedPartitions().Lookup(topic, 0))
	m.leave()

	committed, err := admin.FetchOffsets(t.Context(), group)
	require.NoError(t, err)
	require.EqualValues(t, len(records), committed[topic][0].At)
	listed, err := admin.ListGroups(t.Context())
	require.NoError(t, err)
	require.Equal(t, "Empty", listed[group].State)
	_, err = admin.DeleteGroup(t.Context(), group)
	require.NoError(t, err)
	_, err = admin.DeleteGroup(t.Context(), group)
	require.ErrorIs(t, err, kerr.GroupIDNotFound)
}

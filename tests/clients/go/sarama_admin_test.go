// sarama's admin client.

package clients

import (
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
)

func forEachSaramaAdmin(t *testing.T, test func(t *testing.T, s saramaAt, admin sarama.ClusterAdmin, topic string)) {
	forEachSarama(t, func(t *testing.T, s saramaAt) { test(t, s, s.admin(t), s.createTopic(t, 1)) })
}

func TestSaramaCreatesATopicOnceGrowsAndDeletesIt(t *testing.T) {
	forEachSaramaAdmin(t, func(t *testing.T, _ saramaAt, admin sarama.ClusterAdmin, topic string) {
		hasPartitions := func(count int) func() bool {
			return func() bool {
				topics, err := admin.DescribeTopics([]string{topic})
				return err == nil && len(topics[0].Partitions) == count
			}
		}
		err := admin.CreateTopic(topic, &sarama.TopicDetail{NumPartitions: 1, ReplicationFactor: 1}, false)
		require.ErrorIs(t, err, sarama.ErrTopicAlreadyExists)
		require.NoError(t, admin.CreatePartitions(topic, 3, nil, false))
		waitUntil(t, hasPartitions(3))
		require.NoError(t, admin.DeleteTopic(topic))
		waitUntil(t, hasPartitions(0))
	})
}

func TestSaramaChangesATopicSetting(t *testing.T) {
	forEachSaramaAdmin(t, func(t *testing.T, _ saramaAt, admin sarama.ClusterAdmin, topic string) {
		change := map[string]*string{"retention.ms": new("3600000")}
		require.NoError(t, admin.AlterConfig(sarama.TopicResource, topic, change, false))
		resource := &sarama.ConfigResource{Type: sarama.TopicResource, Name: topic, ConfigNames: []string{"retention.ms"}}
		waitUntil(t, func() bool {
			described, err := admin.DescribeConfigs([]*sarama.ConfigResource{resource}, sarama.DescribeConfigsOptions{})
			return err == nil && len(described[0].Configs) == 1 && described[0].Configs[0].Value == "3600000"
		})
	})
}

func TestSaramaDeletesRecords(t *testing.T) {
	forEachSaramaAdmin(t, func(t *testing.T, s saramaAt, admin sarama.ClusterAdmin, topic string) {
		records := sample(0)
		s.produce(t, topic, none, records)
		require.NoError(t, admin.DeleteRecords(topic, map[int32]int64{0: 2}))
		s.join(t, topic, uniqueName()).expect(t, records[2:])
	})
}

func TestSaramaDescribesAndDeletesAGroup(t *testing.T) {
	forEachSaramaAdmin(t, func(t *testing.T, s saramaAt, admin sarama.ClusterAdmin, topic string) {
		group, records := uniqueName(), sample(0)
		s.produce(t, topic, none, records)
		m := s.join(t, topic, group)
		m.expect(t, records)
		described, err := admin.DescribeConsumerGroups([]string{group})
		require.NoError(t, err)
		require.Equal(t, "Stable", described[0].State)
		require.Len(t, described[0].Members, 1)
		m.leave()

		committed, err := admin.ListConsumerGroupOffsets(group, nil)
		require.NoError(t, err)
		require.EqualValues(t, len(records), committed.GetBlock(topic, 0).Offset)
		listed, err := admin.ListConsumerGroups()
		require.NoError(t, err)
		require.Equal(t, "consumer", listed[group])
		require.NoError(t, admin.DeleteConsumerGroup(group))
		require.ErrorIs(t, admin.DeleteConsumerGroup(group), sarama.ErrGroupIDNotFound)
	})
}

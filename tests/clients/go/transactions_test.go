// Transactions through both libraries. franz-go uses the protocol of KIP-890, and sarama the older one.

package clients

import (
	"context"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestFranzCommitsRecordsAndOffsetsTogether(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	input, output, group := franz{}.createTopic(t, 1), franz{}.createTopic(t, 1), uniqueName()
	franz{}.produce(t, input, none, sample(0)[:1])
	session, err := kgo.NewGroupTransactSession(kgo.SeedBrokers(bootstrap), kgo.TransactionalID(uniqueName()),
		kgo.ConsumerGroup(group), kgo.ConsumeTopics(input))
	require.NoError(t, err)
	defer session.Close()

	// The abort rewinds the session, which then reads the same record again.
	for _, value := range []string{"aborted", "committed"} {
		fetches := session.PollFetches(ctx)
		require.NoError(t, fetches.Err())
		require.Equal(t, 1, fetches.NumRecords())
		require.NoError(t, session.Begin())
		require.NoError(t, session.ProduceSync(ctx, &kgo.Record{Topic: output, Value: []byte(value)}).FirstErr())
		committed, err := session.End(ctx, value == "committed")
		require.NoError(t, err)
		require.Equal(t, value == "committed", committed)
	}

	reader := franz{}.connect(t, kgo.ConsumeTopics(output), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	fetches := reader.PollFetches(ctx)
	require.NoError(t, fetches.Err())
	require.Equal(t, "committed", string(fetches.Records()[0].Value))
	awaitCommittedOffset(t, group, input, 1)
}

func TestSaramaCommitsRecordsAndOffsetsTogether(t *testing.T) {
	forEachSarama(t, func(t *testing.T, s saramaAt) {
		topic, group, config := s.createTopic(t, 1), uniqueName(), s.config()
		config.Producer.Transaction.ID = uniqueName()
		config.Producer.Return.Successes = true
		config.Producer.Idempotent = true
		config.Producer.RequiredAcks = sarama.WaitForAll
		config.Producer.Transaction.Retry.Max = 1000
		config.Net.MaxOpenRequests = 1
		config.Consumer.IsolationLevel = sarama.ReadCommitted
		producer, err := sarama.NewSyncProducer([]string{bootstrap}, config)
		require.NoError(t, err)
		defer func() { assert.NoError(t, producer.Close()) }()

		transact := func(value string, offset int64, end func() error) {
			require.NoError(t, producer.BeginTxn())
			_, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: topic, Value: sarama.StringEncoder(value)})
			require.NoError(t, err)
			require.NoError(t, producer.AddOffsetsToTxn(
				map[string][]*sarama.PartitionOffsetMetadata{topic: {{Offset: offset, LeaderEpoch: -1}}}, group))
			require.NoError(t, end())
		}
		transact("aborted", 1, producer.AbortTxn)
		transact("committed", 3, producer.CommitTxn)

		require.Equal(t, "committed", firstValue(t, topic, config))
		awaitCommittedOffset(t, group, topic, 3)
	})
}

func firstValue(t *testing.T, topic string, config *sarama.Config) string {
	consumer, err := sarama.NewConsumer([]string{bootstrap}, config)
	require.NoError(t, err)
	defer func() { assert.NoError(t, consumer.Close()) }()
	partition, err := consumer.ConsumePartition(topic, 0, sarama.OffsetOldest)
	require.NoError(t, err)
	defer func() { assert.NoError(t, partition.Close()) }()
	waitUntil(t, func() bool { return len(partition.Messages()) > 0 })
	return string((<-partition.Messages()).Value)
}

// awaitCommittedOffset waits, since a commit is acknowledged before its markers are written.
func awaitCommittedOffset(t *testing.T, group, topic string, offset int64) {
	admin := kadm.NewClient(franz{}.connect(t))
	waitUntil(t, func() bool {
		offsets, err := admin.FetchOffsets(t.Context(), group)
		found, _ := offsets.Lookup(topic, 0)
		return err == nil && found.At == offset
	})
}

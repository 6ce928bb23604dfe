// Drives sarama.

package clients

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// saramaAt is sarama configured for one Kafka release, which decides the version of each request.
type saramaAt struct {
	version sarama.KafkaVersion
}

// Below 1.1 sarama describes settings with a request version that Kafka 4 dropped.
var saramaVersions = []saramaAt{
	{sarama.V1_1_0_0}, {sarama.V2_1_0_0}, {sarama.DefaultVersion}, {sarama.V3_6_0_0}, {sarama.MaxVersion},
}

func (s saramaAt) config() *sarama.Config {
	config := sarama.NewConfig()
	config.Version = s.version
	config.Admin.Timeout = timeout
	return config
}

func (s saramaAt) admin(t *testing.T) sarama.ClusterAdmin {
	admin, err := sarama.NewClusterAdmin([]string{bootstrap}, s.config())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, admin.Close()) })
	return admin
}

func (s saramaAt) codecs() []codec {
	if s.version.IsAtLeast(sarama.V2_1_0_0) {
		return []codec{none, gzip, snappy, lz4, zstd}
	}
	return []codec{none, gzip, snappy, lz4}
}

func (s saramaAt) createTopic(t *testing.T, partitions int32) string {
	topic := uniqueName()
	detail := &sarama.TopicDetail{NumPartitions: partitions, ReplicationFactor: 1}
	require.NoError(t, s.admin(t).CreateTopic(topic, detail, false))
	return topic
}

func (s saramaAt) produce(t *testing.T, topic string, compression codec, records []record) {
	config := s.config()
	config.Producer.Compression = sarama.CompressionCodec(compression)
	config.Producer.Partitioner = sarama.NewManualPartitioner
	config.Producer.Return.Successes = true
	config.Producer.Idempotent = true
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Net.MaxOpenRequests = 1
	producer, err := sarama.NewSyncProducer([]string{bootstrap}, config)
	require.NoError(t, err)
	defer func() { assert.NoError(t, producer.Close()) }()
	var sent []*sarama.ProducerMessage
	for _, r := range records {
		next := &sarama.ProducerMessage{
			Topic:     topic,
			Key:       sarama.ByteEncoder(r.key),
			Value:     sarama.ByteEncoder(r.value),
			Timestamp: time.UnixMilli(r.timestampMs),
		}
		for _, h := range r.headers {
			next.Headers = append(next.Headers, sarama.RecordHeader{Key: []byte(h.key), Value: []byte(h.value)})
		}
		sent = append(sent, next)
	}
	require.NoError(t, producer.SendMessages(sent))
	for i, r := range records {
		require.Equal(t, r.offset, sent[i].Offset)
	}
}

func (s saramaAt) join(t *testing.T, topic, group string) *member {
	config := s.config()
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Group.Heartbeat.Interval = 100 * time.Millisecond
	config.Consumer.MaxWaitTime = 100 * time.Millisecond
	consumer, err := sarama.NewConsumerGroup([]string{bootstrap}, group, config)
	require.NoError(t, err)
	m := newMember()
	ctx, stop := context.WithCancel(context.Background())
	var consuming sync.WaitGroup
	consuming.Go(func() {
		// Consume returns at each rebalance.
		for ctx.Err() == nil {
			err := consumer.Consume(ctx, []string{topic}, saramaHandler{m, topic})
			if ctx.Err() == nil && !assert.NoError(t, err) {
				return
			}
		}
	})
	m.leave = sync.OnceFunc(func() {
		stop()
		consuming.Wait()
		assert.NoError(t, consumer.Close())
	})
	t.Cleanup(m.leave)
	return m
}

type saramaHandler struct {
	*member
	topic string
}

func (h saramaHandler) Setup(session sarama.ConsumerGroupSession) error {
	h.assign(session.Claims()[h.topic])
	return nil
}

func (h saramaHandler) Cleanup(session sarama.ConsumerGroupSession) error {
	h.revoke(session.Claims()[h.topic])
	return nil
}

func (h saramaHandler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		got := record{offset: message.Offset, timestampMs: message.Timestamp.UnixMilli(), key: message.Key, value: message.Value}
		for _, h := range message.Headers {
			got.headers = append(got.headers, header{string(h.Key), string(h.Value)})
		}
		session.MarkMessage(message, "")
		h.records <- got
	}
	return nil
}

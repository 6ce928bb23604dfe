// Command probe times a broker with franz-go, in the same way for every broker.
//
//	probe produce ADDRESS    prints "dialling", then "acknowledged" and the Unix time in nanoseconds
//	probe consume ADDRESS    prints "read" and the nanoseconds that a new group took to get a record
//	probe transact ADDRESS   prints "began", and some seconds later "committed" and the number of transactions
//	probe join ADDRESS       prints "first" and "second", each with the nanoseconds until that member had partitions
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const topic = "probe"

func main() {
	actions := map[string]func(context.Context, string) error{
		"produce": produce, "consume": consume, "transact": transact, "join": join,
	}
	if len(os.Args) != 3 || actions[os.Args[1]] == nil {
		log.Fatal("usage: probe produce|consume|transact|join ADDRESS")
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if err := actions[os.Args[1]](ctx, os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func produce(ctx context.Context, address string) error {
	client, err := newClient(address, kgo.AllowAutoTopicCreation(), kgo.UnknownTopicRetries(-1), kgo.ProducerLinger(0))
	if err != nil {
		return err
	}
	fmt.Println("dialling")
	if err := waitForPort(ctx, address); err != nil {
		return err
	}
	if err := client.ProduceSync(ctx, &kgo.Record{Topic: topic, Value: []byte("first")}).FirstErr(); err != nil {
		return err
	}
	fmt.Println("acknowledged", time.Now().UnixNano())
	return nil
}

func consume(ctx context.Context, address string) error {
	started := time.Now()
	client, err := newClient(address, kgo.ConsumerGroup("probe"), kgo.ConsumeTopics(topic))
	if err != nil {
		return err
	}
	for {
		fetches := client.PollFetches(ctx)
		if fetches.NumRecords() > 0 {
			fmt.Println("read", time.Since(started).Nanoseconds())
			return nil
		}
		if err := fetches.Err(); err != nil {
			return err
		}
	}
}

// newClient makes a client that retries quickly and often, so that its back-off is not what is measured.
func newClient(address string, options ...kgo.Opt) (*kgo.Client, error) {
	const pause = 10 * time.Millisecond // The least that franz-go allows between metadata requests.
	return kgo.NewClient(append(options,
		kgo.SeedBrokers(address),
		kgo.MetadataMinAge(pause),
		kgo.RetryBackoffFn(func(int) time.Duration { return pause }),
		kgo.RequestRetries(int(time.Minute/pause)),
	)...)
}

// waitForPort pauses for a hundredth of the time that it has waited. That sees a quick broker within 0.1 ms,
// and takes no CPU from a slow one.
func waitForPort(ctx context.Context, address string) error {
	started := time.Now()
	for ctx.Err() == nil {
		if connection, err := net.Dial("tcp", address); err == nil {
			return connection.Close()
		}
		// time.Sleep would round up to a millisecond.
		pause := syscall.NsecToTimespec(max(100*time.Microsecond, time.Since(started)/100).Nanoseconds())
		_ = syscall.Nanosleep(&pause, nil)
	}
	return fmt.Errorf("nothing listens on %s: %w", address, ctx.Err())
}

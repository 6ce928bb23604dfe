// kafkajs's admin client.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import kafkajs from 'kafkajs'
import { connectAdmin, createTopic, join, produce, sample, timeout, uniqueName, waitUntil } from './driver.js'

test('a topic is created once, grown and deleted', async (t) => {
  const [admin, topic] = [await connectAdmin(t), await createTopic(t, 1)]
  assert.equal(await admin.createTopics({ topics: [{ topic }], timeout }), false)
  await admin.createPartitions({ topicPartitions: [{ topic, count: 3 }], timeout })
  await waitUntil(async () => (await admin.fetchTopicMetadata({ topics: [topic] })).topics[0].partitions.length === 3)
  await admin.deleteTopics({ topics: [topic], timeout })
  await waitUntil(async () => !(await admin.listTopics()).includes(topic))
})

test('a topic setting is changed', async (t) => {
  const [admin, topic] = [await connectAdmin(t), await createTopic(t, 1)]
  const resource = { type: kafkajs.ConfigResourceTypes.TOPIC, name: topic }
  const retention = async () => {
    const { resources } = await admin.describeConfigs({ resources: [{ ...resource, configNames: ['retention.ms'] }] })
    return resources[0].configEntries[0]
  }
  assert.equal((await retention()).isDefault, true)
  await admin.alterConfigs({ resources: [{ ...resource, configEntries: [{ name: 'retention.ms', value: '3600000' }] }] })
  await waitUntil(async () => (await retention()).configValue === '3600000')
})

test('deleting records moves the earliest offset', async (t) => {
  const [admin, topic] = [await connectAdmin(t), await createTopic(t, 1)]
  await produce(t, topic, sample())
  assert.deepEqual(await admin.fetchTopicOffsets(topic), [{ partition: 0, offset: '5', high: '5', low: '0' }])
  await admin.deleteTopicRecords({ topic, partitions: [{ partition: 0, offset: '2' }] })
  assert.deepEqual(await admin.fetchTopicOffsets(topic), [{ partition: 0, offset: '5', high: '5', low: '2' }])
})

test('a group is described and deleted', async (t) => {
  const [admin, topic, groupId] = [await connectAdmin(t), await createTopic(t, 1), uniqueName()]
  const isListed = async () => (await admin.listGroups()).groups.some((group) => group.groupId === groupId)
  await produce(t, topic, sample())
  const member = await join(t, topic, groupId)
  await waitUntil(() => member.records.length === 5)
  const [{ state, members }] = (await admin.describeGroups([groupId])).groups
  assert.deepEqual([state, members.length], ['Stable', 1])
  await member.leave()
  assert.deepEqual(await admin.fetchOffsets({ groupId }), [
    { topic, partitions: [{ partition: 0, offset: '5', metadata: null }] },
  ])
  assert.equal(await isListed(), true)
  await admin.deleteGroups([groupId])
  assert.equal(await isListed(), false)
})

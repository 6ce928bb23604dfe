// Gives kafkajs the codecs that it lacks, and notes which ones fetched batches needed.
import * as zstd from '@bokuweb/zstd-wasm'
import kafkajs from 'kafkajs'
import snappy from 'kafkajs-snappy'
import lz4 from 'lz4-napi'

const { CompressionCodecs, CompressionTypes } = kafkajs

/** The names of the codecs that have decompressed a batch, which is how the broker stored it. */
export const decompressedWith = new Set()

function register(name, codec) {
  CompressionCodecs[CompressionTypes[name]] = () => ({
    compress: async (encoder) => Buffer.from(await codec.compress(encoder)),
    decompress: async (bytes) => {
      decompressedWith.add(name)
      return Buffer.from(await codec.decompress(bytes))
    },
  })
}

await zstd.init()
register('GZIP', CompressionCodecs[CompressionTypes.GZIP]())
register('Snappy', snappy())
register('LZ4', { compress: ({ buffer }) => lz4.compressFrame(buffer), decompress: lz4.decompressFrame })
register('ZSTD', { compress: ({ buffer }) => zstd.compress(buffer), decompress: zstd.decompress })

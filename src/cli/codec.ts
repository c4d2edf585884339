import { envelope, json, onestep, text } from '../core/codecs.ts'
import type { Codec } from '../ports/index.ts'
import type { CODEC_NAMES } from './options.ts'

export type CodecName = (typeof CODEC_NAMES)[number]

export function codecFor(name: CodecName = 'envelope'): Codec {
  return { envelope, json, text, onestep }[name]()
}

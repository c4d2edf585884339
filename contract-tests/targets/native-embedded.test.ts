import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { contract } from '../contract.ts'
import { launchNative } from '../launch-native.ts'

contract('native-embedded', {
  info: { runtime: 'native', queue: 'embedded', store: 'embedded' },
  async launch(variables) {
    const folder = await mkdtemp(join(tmpdir(), 'settleq-contract-'))
    return launchNative({ ...variables, DATABASE_URL: `embedded:${folder}` }, () => rm(folder, { recursive: true }))
  },
})

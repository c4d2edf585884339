import { contract } from '../contract.ts'
import { launchNative } from '../launch-native.ts'

contract('native-memory', {
  info: { runtime: 'native', queue: 'memory', store: 'memory' },
  lacks: { transactional: 'memory has no transactions' },
  launch: (variables) => launchNative({ ...variables, DATABASE_URL: 'memory:' }),
})

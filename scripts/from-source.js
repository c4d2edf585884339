// `node --import ./scripts/from-source.js app.ts` resolves `settleq` to src/, so that nothing needs a build first.
import { registerHooks } from 'node:module'

registerHooks({
  resolve(specifier, context, next) {
    const entry = /^settleq(\/\w+)?$/.exec(specifier)
    return next(entry ? new URL(`../src${entry[1] ?? ''}/index.ts`, import.meta.url).href : specifier, context)
  },
})

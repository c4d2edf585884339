import { PAGE, SCRIPT_HASH, STYLE_HASH } from './page.generated.ts'

/** The page holds no data and no address: it finds the API beside its own path, and asks for the token. */
export function dashboardResponse(): Response {
  const policy = [
    "default-src 'none'",
    `script-src '${SCRIPT_HASH}'`,
    `style-src '${STYLE_HASH}'`,
    "connect-src 'self'",
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    // With no policy allowed, no string can become markup, even through a fault of ours.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ]
  return new Response(PAGE, {
    headers: {
      'content-type': 'text/html; charset=utf-8',
      'content-security-policy': policy.join('; '),
      // A proxy that rewrites the script would break its hash.
      'cache-control': 'no-cache, no-transform',
      'cross-origin-opener-policy': 'same-origin',
      'referrer-policy': 'no-referrer',
      'x-content-type-options': 'nosniff',
      'x-robots-tag': 'noindex',
    },
  })
}

import { render } from 'preact'

render(<h1>Dead letters</h1>, document.getElementById('app') as HTMLElement)

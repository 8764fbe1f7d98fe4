// Every folder of src/ that has an index.html is a page. Each is built apart, so the arena ships nothing of the others.
import { existsSync, readdirSync } from 'node:fs'
import { build } from 'vite'

for (const page of readdirSync('src')) {
  if (existsSync(`src/${page}/index.html`)) await build({ mode: page })
}

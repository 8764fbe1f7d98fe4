import { randomId } from '@shared/id'
import { stored } from '@shared/stored'
import { watch } from 'vue'
import { api, type ApiError, type Shapes } from '../api'
import { notify } from '../notices'

export type Files = Shapes['Attachment'][]

export interface Unsent {
  id: string
  session: string
  message: string
  files: Files
  refused?: string
}

const RETRY_MS = 2000

/** Messages that the gateway has not acknowledged. They outlive a reload, and their ids make a repeat harmless. */
export const unsent = stored<Unsent[]>('unsent', [], 'sessionStorage')
let sending = false

export function send(session: string, message: string, files: Files = []) {
  unsent.value = [...unsent.value, { id: randomId(), session, message, files }]
}

export function forget(id: string) {
  unsent.value = unsent.value.filter((one) => one.id !== id)
}

async function flush() {
  const next = unsent.value.find((one) => !one.refused)
  if (sending || !next) return
  sending = true
  try {
    const { id, session, message, files } = next
    await api('post', '/api/chat', {}, { id, session, message, attachments: files.map((file) => file.path) })
    forget(next.id)
  } catch (error) {
    const { status, message } = error as ApiError
    if (status >= 400 && status < 500 && status !== 401) notify((next.refused = message), 'bad')
    else await new Promise((resume) => setTimeout(resume, RETRY_MS))
  }
  sending = false
  flush()
}

watch(unsent, flush, { immediate: true })

import { randomId } from '@shared/id'
import { stored } from '@shared/stored'
import { watch } from 'vue'
import { api, type ApiError } from '../api'
import { notify } from '../notices'

export interface Unsent {
  id: string
  session: string
  message: string
  attachments: string[]
  refused?: string
}

const RETRY_MS = 2000

/** Messages that the gateway has not acknowledged. They outlive a reload, and their ids make a repeat harmless. */
export const unsent = stored<Unsent[]>('unsent', [], 'sessionStorage')
let sending = false

export function send(session: string, message: string, attachments: string[] = []) {
  unsent.value = [...unsent.value, { id: randomId(), session, message, attachments }]
}

export function forget(id: string) {
  unsent.value = unsent.value.filter((one) => one.id !== id)
}

async function flush() {
  const next = unsent.value.find((one) => !one.refused)
  if (sending || !next) return
  sending = true
  try {
    await api('post', '/api/chat', {}, next)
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

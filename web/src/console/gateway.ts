import { defineStore } from 'pinia'
import { ref } from 'vue'
import { api } from './api'
import { useLoad } from './load'

const POLL_MS = 5000
const SESSIONS_PAGE = 100

/** What every page shows some of: the status, the conversations, and the questions that wait. */
export const useGateway = defineStore('gateway', () => {
  const limit = ref(SESSIONS_PAGE)
  const status = useLoad(() => api('get', '/api/status'), { everyMs: POLL_MS })
  const approvals = useLoad(async () => (await api('get', '/api/approvals')).approvals, { everyMs: POLL_MS })
  const sessions = useLoad(async () => (await api('get', '/api/sessions', { limit: limit.value })).sessions, { when: limit, everyMs: POLL_MS })
  const commands = useLoad(async () => (await api('get', '/api/commands')).commands)

  return {
    status,
    approvals,
    sessions,
    commands,
    limit,
    showMore: () => (limit.value += SESSIONS_PAGE),
    refresh: () => Promise.all([status, approvals, sessions].map((load) => load.reload())),
  }
})

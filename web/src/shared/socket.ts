import { ref } from 'vue'

export interface SocketOptions<In, Out> {
  url: () => string
  /** On every connection: the place to say who we are and what we last saw. */
  opened: () => void
  received: (frame: In) => void
  /** Sent after a silence. The server must answer it, or the link is taken for dead. */
  ping?: Out
}

const FIRST_RETRY_MS = 500
const LONGEST_RETRY_MS = 15_000
const SILENCE_MS = 30_000
const ANSWER_MS = 10_000

/** A JSON WebSocket that comes back by itself, until it is closed. */
export function reconnectingSocket<In, Out>(options: SocketOptions<In, Out>) {
  const status = ref<'connecting' | 'open' | 'reconnecting' | 'closed'>('connecting')
  let socket: WebSocket | undefined
  let timer: number | undefined
  let retryMs = FIRST_RETRY_MS

  function after(ms: number, work: () => void) {
    clearTimeout(timer)
    timer = window.setTimeout(work, ms)
  }

  function connect() {
    const url = new URL(options.url(), location.href)
    url.protocol = url.protocol.replace('http', 'ws')
    socket = new WebSocket(url)
    after(ANSWER_MS, retry)
    socket.onopen = () => {
      status.value = 'open'
      after(SILENCE_MS, probe)
      options.opened()
    }
    socket.onmessage = (event) => {
      retryMs = FIRST_RETRY_MS
      after(SILENCE_MS, probe)
      options.received(JSON.parse(event.data))
    }
    socket.onclose = retry
  }

  function probe() {
    if (options.ping && send(options.ping)) after(ANSWER_MS, retry)
  }

  function drop() {
    clearTimeout(timer)
    if (socket) socket.onopen = socket.onmessage = socket.onclose = null
    socket?.close()
    socket = undefined
  }

  function retry() {
    drop()
    status.value = 'reconnecting'
    after(retryMs * (0.5 + Math.random() / 2), connect)
    retryMs = Math.min(retryMs * 2, LONGEST_RETRY_MS)
  }

  /** A phone that wakes up or finds a network should not sit out its backoff. */
  function wake() {
    if (socket) probe()
    else connect()
  }

  /** False when there is no connection, and the frame was not sent. */
  function send(frame: Out): boolean {
    if (socket?.readyState !== WebSocket.OPEN) return false
    socket.send(JSON.stringify(frame))
    return true
  }

  const listening = new AbortController()
  window.addEventListener('online', wake, { signal: listening.signal })
  document.addEventListener('visibilitychange', wake, { signal: listening.signal })

  function close() {
    drop()
    listening.abort()
    status.value = 'closed'
  }

  connect()
  return { status, send, close }
}

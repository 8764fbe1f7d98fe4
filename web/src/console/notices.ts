import { ref } from 'vue'

const SHOWN_MS = { good: 3000, bad: 10_000 }

export const notice = ref<{ text: string; tone: 'good' | 'bad' }>()
let timer: number | undefined

export function notify(text: string, tone: 'good' | 'bad' = 'good') {
  notice.value = { text, tone }
  clearTimeout(timer)
  timer = window.setTimeout(() => (notice.value = undefined), SHOWN_MS[tone])
}

/** Does what a button asks, and shows the cause if that fails. Says whether it worked. */
export async function attempt(work: () => Promise<unknown>, done?: string): Promise<boolean> {
  try {
    await work()
  } catch (error) {
    notify((error as Error).message, 'bad')
    return false
  }
  if (done) notify(done)
  return true
}

import { computed, ref, shallowRef } from 'vue'
import { type Message, PAGE, type Page } from './protocol'

const MOST_KEPT = 2000

/** An unbroken run of messages. One that arrives early waits until the gap before it is filled. */
export function useTranscript() {
  const messages = shallowRef<Message[]>([])
  const following = ref(true)
  const oldest = ref(1)
  const waiting = new Map<number, Message>()
  let last = 0 // the end of the run
  let latest = 0 // the highest number known to exist

  const first = computed(() => messages.value[0]?.sequenceId ?? 0)
  const hasOlder = computed(() => first.value > oldest.value)

  function restart(after: number) {
    messages.value = []
    waiting.clear()
    last = latest = after
  }

  function add(message: Message) {
    if (message.sequenceId > last) waiting.set(message.sequenceId, message)
    latest = Math.max(latest, message.sequenceId)
  }

  function addPage(page: Page, roomsLatest = 0) {
    oldest.value = page.oldest
    latest = Math.max(latest, roomsLatest)
    if (page.oldest > last + 1) {
      // What we missed is no longer kept, so the run starts again.
      messages.value = []
      last = page.oldest - 1
    }
    if (page.messages.at(-1)?.sequenceId === first.value - 1) messages.value = [...page.messages, ...messages.value]
    page.messages.forEach(add)
  }

  /** Shows what can be shown. */
  function commit() {
    const arrived: Message[] = []
    for (let next; (next = waiting.get(last + 1)); waiting.delete(++last)) arrived.push(next)
    if (arrived.length) messages.value = [...messages.value, ...arrived].slice(following.value ? -PAGE : -MOST_KEPT)
  }

  return { messages, following, first, hasOlder, restart, add, addPage, commit, last: () => last, hasGap: () => latest > last }
}

import { useIntervalFn } from '@vueuse/core'
import { shallowReactive, toValue, watch, type WatchSource } from 'vue'

export interface Load<T> {
  data: T | undefined
  error: string
  reload: () => Promise<void>
}

/** Data from the gateway. It is fetched again when `when` changes, and every `everyMs` while the tab is shown. */
export function useLoad<T>(fetch: () => Promise<T>, { when, everyMs }: { when?: WatchSource; everyMs?: number } = {}): Load<T> {
  const load = shallowReactive<Load<T>>({ data: undefined, error: '', reload })
  let [asked, answered] = [0, 0]

  async function reload() {
    const number = ++asked
    const outcome = await fetch().then(
      (data) => ({ data, error: '' }),
      (error: Error) => ({ error: error.message }),
    )
    if (number < answered) return
    answered = number
    Object.assign(load, outcome)
  }

  watch(() => toValue(when), reload, { immediate: true })
  if (everyMs) useIntervalFn(() => document.hidden || reload(), everyMs)
  return load
}

import { type Ref, ref, watch } from 'vue'

/** A ref that outlives a reload. Where storage is blocked or full, it is a plain ref. */
export function stored<T>(key: string, initial: T, area: 'localStorage' | 'sessionStorage' = 'localStorage'): Ref<T> {
  const value = ref(attempt(() => JSON.parse(window[area].getItem(`mudbug.${key}`) ?? 'null')) ?? initial) as Ref<T>
  const save = () => attempt(() => window[area].setItem(`mudbug.${key}`, JSON.stringify(value.value)))
  watch(value, save, { deep: true, flush: 'sync' })
  return value
}

function attempt<T>(work: () => T): T | undefined {
  try {
    return work()
  } catch {
    return undefined
  }
}

/** The gateway's API, typed from its OpenAPI document. */
import type { components, paths } from '@openapi'
import { language } from '@shared/i18n'
import { ref } from 'vue'
import { t } from './text'

export type Shapes = components['schemas']

type Method = 'get' | 'post' | 'put' | 'patch' | 'delete'
type PathFor<M extends Method> = { [P in keyof paths]: paths[P][M] extends object ? P : never }[keyof paths]
type Json<T> = T extends { content: { 'application/json': infer Content } } ? Content : never
type Answer<Op> = Op extends { responses: infer R } ? Json<R[keyof R & (200 | 201 | 202)]> : never
type Body<Op> = Op extends { requestBody: infer B } ? Partial<Json<B>> | Blob : never
type Given<T> = [NonNullable<T>] extends [never] ? unknown : NonNullable<T>
type Parameters<Op> = Op extends { parameters: { path?: infer P; query?: infer Q } } ? Given<P> & Given<Q> : never

/** Undefined until the gateway has first answered. */
export const signedIn = ref<boolean>()

export class ApiError extends Error {
  /** `status` is 0 when there was no answer. */
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message)
  }
}

/** Parameters that the path does not name go in the query. */
export function address(path: keyof paths, parameters: object = {}): string {
  const rest = new Map(Object.entries(parameters).filter(([, value]) => value != null))
  const filled = path.replace(/\{(\w+)\}/g, (_, name) => {
    const value = rest.get(name)
    rest.delete(name)
    return encodeURIComponent(value)
  })
  return rest.size ? `${filled}?${new URLSearchParams([...rest])}` : filled
}

export async function request(url: string, options?: RequestInit): Promise<Response> {
  const headers = new Headers(options?.headers)
  headers.set('Accept-Language', language.value)
  const response = await fetch(url, { ...options, headers }).catch(() => {
    throw new ApiError(t('app.unreachable'), 0)
  })
  if (response.status === 401) signedIn.value = false
  if (response.ok) return response
  const problem: Shapes['ErrorBody'] | undefined = await response.json().catch(() => undefined) // a proxy's is not JSON
  throw new ApiError(problem?.error?.message ?? t('app.unreachable'), response.status)
}

export async function api<M extends Method, P extends PathFor<M>>(
  method: M,
  path: P,
  parameters?: Parameters<paths[P][M]>,
  body?: Body<paths[P][M]>,
): Promise<Answer<paths[P][M]>> {
  const options = { method: method.toUpperCase(), body: body instanceof Blob ? body : JSON.stringify(body) }
  return (await request(address(path, parameters ?? {}), options)).json()
}

import { watchEffect } from 'vue'
import { createI18n, type LocaleMessageValue } from 'vue-i18n'
import { stored } from './stored'

export type Language = 'zh' | 'en'

export const language = stored<Language>('language', navigator.language.startsWith('zh') ? 'zh' : 'en')

const en = {
  send: 'Send',
  jump: 'Jump to the latest',
  otherLanguage: '中文',
  theme: 'Switch between light and dark',
}
const zh: typeof en = { send: '发送', jump: '回到最新', otherLanguage: 'EN', theme: '切换深浅色' }

type Messages = Record<string, LocaleMessageValue>

/** Takes a page's messages, and adds the shared components' own under `shared`. Its `title` names the tab. */
export function pageI18n(messages: Record<Language, Messages>) {
  const i18n = createI18n({
    legacy: false,
    locale: language.value,
    messages: { en: { ...messages.en, shared: en }, zh: { ...messages.zh, shared: zh } },
  })
  watchEffect(() => {
    i18n.global.locale.value = language.value
    document.documentElement.lang = language.value === 'zh' ? 'zh-CN' : 'en'
    document.title = i18n.global.t('title')
  })
  return i18n
}

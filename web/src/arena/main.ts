import { pageI18n } from '@shared/i18n'
import { createPinia } from 'pinia'
import { createApp } from 'vue'
import ArenaApp from './ArenaApp.vue'
import { en, zh } from './messages'
import './style.css'

createApp(ArenaApp).use(createPinia()).use(pageI18n({ en, zh })).mount('#app')

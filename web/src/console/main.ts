import { createPinia } from 'pinia'
import { createApp } from 'vue'
import ConsoleApp from './ConsoleApp.vue'
import { router } from './router'
import './style.css'
import { i18n } from './text'

const app = createApp(ConsoleApp)
app.config.errorHandler = (error) => reportError(error) // Vue would only log it
app.use(createPinia()).use(i18n).use(router).mount('#app')

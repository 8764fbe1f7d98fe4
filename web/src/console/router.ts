import { Activity, BookOpen, CalendarClock, ChartColumn, Puzzle, Radio, Settings, Users } from 'lucide-vue-next'
import { createRouter, createWebHashHistory } from 'vue-router'
import ChatPage from './chat/ChatPage.vue'

export const pages = [
  { name: 'memory', icon: BookOpen, component: () => import('./pages/memory/MemoryPage.vue') },
  { name: 'schedule', icon: CalendarClock, component: () => import('./pages/schedule/SchedulePage.vue') },
  { name: 'skills', icon: Puzzle, component: () => import('./pages/skills/SkillsPage.vue') },
  { name: 'channels', icon: Radio, component: () => import('./pages/channels/ChannelsPage.vue') },
  { name: 'people', icon: Users, component: () => import('./pages/people/PeoplePage.vue') },
  { name: 'usage', icon: ChartColumn, component: () => import('./pages/usage/UsagePage.vue') },
  { name: 'activity', icon: Activity, component: () => import('./pages/activity/ActivityPage.vue') },
  { name: 'settings', icon: Settings, component: () => import('./pages/settings/SettingsPage.vue') },
] as const

const OWN = 'local:owner:'

export const sessionKey = (name: string) => (name.split(':').length > 2 ? name : OWN + name)
export const isOwn = (key: string) => key.startsWith(OWN)

export function chatPath(key: string) {
  const short = key.slice(OWN.length)
  return `/chat/${encodeURIComponent(isOwn(key) && sessionKey(short) === key ? short : key)}`
}

export const router = createRouter({
  history: createWebHashHistory(),
  routes: [
    { path: '/', component: ChatPage },
    { path: '/chat/:name', component: ChatPage },
    { path: '/model', component: () => import('./pages/setup/SetupPage.vue') },
    ...pages.map(({ name, component }) => ({ path: `/${name}`, component })),
    { path: '/:unknown(.*)', redirect: '/' },
  ],
})

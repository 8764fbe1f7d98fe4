<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import ComfortToggles from '@shared/ComfortToggles.vue'
import { LogOut, Search, SquarePen } from 'lucide-vue-next'
import { request } from '../api'
import { money } from '../format'
import { useGateway } from '../gateway'
import { attempt } from '../notices'
import { pages } from '../router'
import { t } from '../text'
import SessionList from './SessionList.vue'

defineEmits<{ search: [] }>()
const gateway = useGateway()
const shortcut = /Mac|iP/.test(navigator.userAgent) ? '⌘K' : 'Ctrl K'
const signOut = () => attempt(() => request('/api/signin', { method: 'DELETE' }).then(() => location.reload()))
</script>

<template>
  <nav :aria-label="t('app.menu')" class="flex w-68 shrink-0 flex-col overflow-y-auto border-r bg-[color-mix(in_srgb,var(--color-sunken)_55%,var(--color-page))]">
    <p class="flex h-14 shrink-0 items-center gap-2 px-4.5 font-semibold tracking-tight"><span class="text-xl" aria-hidden="true">🦞</span>{{ t('title') }}</p>
    <div class="grid px-2">
      <RouterLink to="/" class="item"><SquarePen :size="16" class="text-muted" />{{ t('chat.new') }}</RouterLink>
      <button class="item" @click="$emit('search')">
        <Search :size="16" class="text-muted" />{{ t('app.search') }}<kbd class="ml-auto font-sans text-xs text-muted max-lg:hidden">{{ shortcut }}</kbd>
      </button>
    </div>
    <SessionList class="min-h-24 flex-1 overflow-y-auto px-2 pb-2" />
    <div class="grid grid-cols-2 border-t p-2">
      <RouterLink v-for="page in pages" :key="page.name" :to="`/${page.name}`" class="item">
        <component :is="page.icon" :size="16" class="shrink-0 text-muted" />{{ t(`${page.name}.title`) }}
      </RouterLink>
    </div>
    <div class="flex items-center border-t py-2 pr-2 pl-4.5">
      <span class="hint mr-auto tabular-nums">{{ gateway.status.data && t('app.spentToday', { usd: money(gateway.status.data.spend.usd) }) }}</span>
      <ComfortToggles />
      <AppButton look="quiet" small :icon="LogOut" :label="t('app.signOut')" @click="signOut" />
    </div>
  </nav>
</template>

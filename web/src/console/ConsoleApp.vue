<script setup lang="ts">
import { useEventListener, useIntervalFn } from '@vueuse/core'
import { defineAsyncComponent } from 'vue'
import { api, signedIn } from './api'
import { useLoad } from './load'
import { notify } from './notices'
import AppShell from './shell/AppShell.vue'
import SignIn from './shell/SignIn.vue'
import { t } from './text'
import LoadState from './ui/LoadState.vue'
import NoticeBar from './ui/NoticeBar.vue'

const SetupPage = defineAsyncComponent(() => import('./pages/setup/SetupPage.vue'))

const setup = useLoad(async () => {
  const state = await api('get', '/api/setup')
  signedIn.value = true
  return state
})

// A model may be chosen from elsewhere too, and a gateway that was down may come back.
useIntervalFn(() => signedIn.value !== false && setup.data?.needed !== false && setup.reload(), 3000)
useEventListener('vite:preloadError', () => notify(t('app.stale'), 'bad'))
</script>

<template>
  <SignIn v-if="signedIn === false" />
  <AppShell v-else-if="setup.data && !setup.data.needed" />
  <main v-else class="flex h-dvh flex-col">
    <LoadState :load="setup" class="m-auto w-full max-w-md p-6"><SetupPage first @done="setup.reload" /></LoadState>
  </main>
  <NoticeBar />
</template>

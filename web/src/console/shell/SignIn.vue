<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import ComfortToggles from '@shared/ComfortToggles.vue'
import { ref } from 'vue'
import { type ApiError, request, type Shapes } from '../api'
import { t } from '../text'
import CalloutBox from '../ui/CalloutBox.vue'
import CopyButton from '../ui/CopyButton.vue'
import FormRow from '../ui/FormRow.vue'

const COMMAND = 'mudbug console'
const token = ref('')
const error = ref('')

async function signIn() {
  try {
    const answer = await request('/api/signin', { method: 'POST', headers: { Authorization: `Bearer ${token.value.trim()}` } })
    await request(((await answer.json()) as Shapes['SignInLink']).path)
    location.reload()
  } catch (failure) {
    error.value = (failure as ApiError).status === 401 ? t('signIn.wrong') : (failure as ApiError).message
  }
}
</script>

<template>
  <main class="grid min-h-dvh place-items-center p-5">
    <div class="absolute top-3 right-3 flex"><ComfortToggles /></div>
    <div class="w-full max-w-sm space-y-5">
      <div class="text-center">
        <p class="text-5xl" aria-hidden="true">🦞</p>
        <h1 class="mt-4 text-2xl font-semibold tracking-tight">{{ t('signIn.title') }}</h1>
        <p class="mt-1 text-sm text-muted">{{ t('signIn.how') }}</p>
      </div>
      <CalloutBox v-if="error || $route.query.link">{{ error || t('signIn.spent') }}</CalloutBox>
      <p class="card flex items-center justify-between py-2 pr-2 pl-4 font-mono text-sm">{{ COMMAND }}<CopyButton :text="COMMAND" /></p>
      <form class="space-y-3 border-t pt-5" @submit.prevent="signIn">
        <FormRow :label="t('signIn.token')" :hint="t('signIn.tokenHint')">
          <input v-model="token" type="password" required autocomplete="current-password" class="field bg-surface" />
        </FormRow>
        <AppButton type="submit" look="accent" class="w-full">{{ t('signIn.go') }}</AppButton>
      </form>
    </div>
  </main>
</template>

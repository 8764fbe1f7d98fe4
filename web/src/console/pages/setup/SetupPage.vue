<script setup lang="ts">
import ComfortToggles from '@shared/ComfortToggles.vue'
import { computed, ref } from 'vue'
import { useRouter } from 'vue-router'
import { api, type Shapes } from '../../api'
import { useLoad } from '../../load'
import MenuButton from '../../shell/MenuButton.vue'
import { t } from '../../text'
import LoadState from '../../ui/LoadState.vue'
import ProviderForm from './ProviderForm.vue'

type Provider = Shapes['ProviderInfo']

const CUSTOM: Provider = { name: 'custom', title: '', api: 'openai-chat', base_url: '', key_variable: null, ready: true, local: false, model: '', models: [] }

const { first } = defineProps<{ first?: boolean }>()
const emit = defineEmits<{ done: [] }>()
const router = useRouter()
const chosen = ref<Provider>()
const providers = useLoad(async () => {
  const { providers } = await api('get', '/api/models')
  return providers.some(({ name }) => name === CUSTOM.name) ? providers : [...providers, CUSTOM]
})
const groups = computed(() => ({ hosted: providers.data?.filter((one) => !one.local), local: providers.data?.filter((one) => one.local).sort((a, b) => Number(b.api === 'builtin') - Number(a.api === 'builtin')) }))
const titleOf = ({ name, title }: Provider) => (name === 'builtin' || name === 'custom' ? t(`setup.${name}`) : title)
</script>

<template>
  <div class="min-h-0 flex-1 overflow-y-auto">
    <div class="flex h-14 items-center px-2" :class="first && 'justify-end'"><ComfortToggles v-if="first" /><MenuButton v-else /></div>
    <div class="mx-auto max-w-3xl px-4 pb-16 sm:pt-[2dvh]">
      <div class="mb-8 text-center">
        <p class="text-5xl" aria-hidden="true">🦞</p>
        <h1 class="mt-4 text-2xl font-semibold tracking-tight sm:text-3xl">{{ t(first ? 'setup.welcome' : 'setup.change') }}</h1>
        <p class="mt-2 text-muted">{{ t('setup.about') }}</p>
      </div>
      <LoadState :load="providers">
        <template v-for="(list, group) in groups" :key="group">
          <h2 class="heading">{{ t(`setup.${group}`) }}</h2>
          <div class="grid grid-cols-2 gap-2 sm:grid-cols-3">
            <button v-for="provider in list" :key="provider.name" class="card px-4 py-2.5 text-left leading-snug transition hover:border-accent" @click="chosen = provider">
              <span class="block text-sm font-medium">{{ titleOf(provider) }}</span>
              <span class="block truncate text-xs leading-5 text-muted">{{ provider.name === 'builtin' ? t('setup.builtinBrief') : provider.model || provider.base_url || t('setup.customBrief') }}</span>
            </button>
          </div>
        </template>
      </LoadState>
    </div>
    <ProviderForm v-if="chosen" :provider="chosen" :title="titleOf(chosen)" @close="chosen = undefined" @done="first ? emit('done') : router.push('/')" />
  </div>
</template>
